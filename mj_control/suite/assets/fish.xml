<!-- A weightless fish in a dense fluid, driven by its tail and steered by two fins. -->
<mujoco model="fish">
  <!-- The skybox follows the materials here, so that the texture ids match dm_control's. -->
  <include file="./common/materials.xml"/>
  <include file="./common/skybox.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.004" density="5000">
    <flag gravity="disable" constraint="disable"/>
  </option>

  <default>
    <position kp="1e-4" ctrlrange="-1 1"/>
    <default class="fish">
      <joint limited="false" range="-60 60" damping="2e-5" solreflimit="0.1 1" solimplimit="0 0.8 0.1"/>
      <geom type="ellipsoid" material="self"/>
      <default class="massless">
        <geom mass="0"/>
        <default class="lip">
          <geom type="capsule" material="effector"/>
        </default>
      </default>
    </default>
  </default>

  <worldbody>
    <camera name="tracking_top" pos="0 0 1" mode="trackcom"/>
    <camera name="tracking_x" pos="-0.3 0 0.2" xyaxes="0 -1 0 0.342 0 0.94" fovy="60" mode="trackcom"/>
    <camera name="tracking_y" pos="0 -0.3 0.2" xyaxes="1 0 0 0 0.342 0.94" fovy="60" mode="trackcom"/>
    <camera name="fixed_top" pos="0 0 5.5" fovy="10"/>
    <geom name="ground" type="plane" size="0.5 0.5 0.1" material="grid"/>
    <geom name="target" size="0.04" pos="0 0.4 0.1" material="target"/>

    <body name="torso" pos="0 0 0.1" childclass="fish">
      <light name="light" pos="0 0 0.5" diffuse="0.6 0.6 0.6" mode="track"/>
      <camera name="eye" pos="0 0.06 0.02" xyaxes="1 0 0 0 0 1"/>
      <joint name="root" type="free" damping="0"/>
      <geom name="eye" class="massless" size="0.008 0.012 0.008" pos="0 0.055 0.015" euler="-10 0 0" material="eye"/>
      <!-- The target is observed in the mouth's frame, so the order of its end points matters. -->
      <geom name="mouth" class="lip" size="0.005" fromto="0 0.079 0 0 0.07 0"/>
      <geom name="lower_mouth" class="lip" size="0.0045" fromto="0 0.079 -0.004 0 0.07 -0.003"/>
      <geom name="torso" class="massless" size="0.01 0.08 0.04"/>
      <geom name="back_fin" class="massless" size="0.001 0.03 0.015" pos="0 -0.03 0.03" material="effector"/>
      <geom name="torso_massive" type="box" size="0.002 0.06 0.03" group="4"/>
      <site name="torso" size="0.01" rgba="0 0 0 0"/>

      <body name="tail1" pos="0 -0.09 0">
        <joint name="tail1" pos="0 0.01 0" axis="0 0 1"/>
        <joint name="tail_twist" pos="0 0.01 0" axis="0 1 0" range="-30 30"/>
        <geom name="tail1" size="0.001 0.008 0.016"/>
        <body name="tail2" pos="0 -0.028 0">
          <joint name="tail2" pos="0 0.02 0" axis="0 0 1" stiffness="8e-5"/>
          <geom name="tail2" size="0.001 0.018 0.035"/>
        </body>
      </body>

      <body name="finright" pos="0.01 0 0">
        <joint name="finright_roll" axis="0 1 0"/>
        <joint name="finright_pitch" pos="0 0.005 0" axis="1 0 0"/>
        <geom name="finright" size="0.02 0.015 0.001" pos="0.015 0 0"/>
      </body>

      <body name="finleft" pos="-0.01 0 0">
        <joint name="finleft_roll" axis="0 1 0"/>
        <joint name="finleft_pitch" pos="0 0.005 0" axis="1 0 0"/>
        <geom name="finleft" size="0.02 0.015 0.001" pos="-0.015 0 0"/>
      </body>
    </body>
  </worldbody>

  <!-- One actuator flaps both fins; a spring keeps them mirror images of each other. -->
  <tendon>
    <fixed name="fins_flap">
      <joint joint="finleft_roll" coef="-0.5"/>
      <joint joint="finright_roll" coef="0.5"/>
    </fixed>
    <fixed name="fins_sym" stiffness="1e-4">
      <joint joint="finleft_roll" coef="0.5"/>
      <joint joint="finright_roll" coef="0.5"/>
    </fixed>
  </tendon>

  <actuator>
    <position name="tail" joint="tail1" kp="5e-4"/>
    <position name="tail_twist" joint="tail_twist"/>
    <position name="fins_flap" tendon="fins_flap" kp="3e-4"/>
    <position name="finleft_pitch" joint="finleft_pitch"/>
    <position name="finright_pitch" joint="finright_pitch"/>
  </actuator>

  <sensor>
    <velocimeter name="velocimeter" site="torso"/>
    <gyro name="gyro" site="torso"/>
  </sensor>
</mujoco>
