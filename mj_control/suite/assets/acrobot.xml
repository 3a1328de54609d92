<!-- A double pendulum with a motor at the elbow only. At zero angles it points straight up, with its tip on target. -->
<mujoco model="acrobot">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.01" integrator="RK4">
    <flag constraint="disable" energy="enable"/>
  </option>

  <default>
    <joint axis="0 1 0" damping="0.05"/>
    <default class="link">
      <geom type="capsule" fromto="0 0 0 0 0 1" mass="1" material="self"/>
    </default>
  </default>

  <worldbody>
    <light name="light" pos="0 0 6"/>
    <camera name="fixed" pos="0 -6 2" zaxis="0 -1 0"/>
    <camera name="lookat" pos="0 -2 3" mode="targetbodycom" target="upper_arm"/>
    <geom name="floor" type="plane" size="3 3 0.2" material="grid"/>
    <site name="target" size="0.2" pos="0 0 4" material="target" group="3"/>

    <body name="upper_arm" pos="0 0 2">
      <joint name="shoulder"/>
      <geom name="upper_arm_decoration" type="cylinder" size="0.051" fromto="0 -0.06 0 0 0.06 0" mass="0"
            material="decoration"/>
      <geom name="upper_arm" class="link" size="0.05"/>
      <body name="lower_arm" pos="0 0 1">
        <joint name="elbow"/>
        <geom name="lower_arm" class="link" size="0.049"/>
        <site name="tip" size="0.01" pos="0 0 1"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="elbow" joint="elbow" gear="2" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
