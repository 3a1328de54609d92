<!-- A biped confined to the x-z plane. Its parts collide with the floor but not with each other. -->
<mujoco model="planar walker">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.0025"/>
  <statistic center="0 0 1" extent="2"/>

  <default>
    <joint solimplimit="0 0.99 0.01"/>
    <geom friction="0.7 0.1 0.1"/>
    <motor ctrlrange="-1 1"/>
    <default class="walker">
      <geom type="capsule" conaffinity="0" material="self"/>
      <default class="limb">
        <joint axis="0 -1 0" damping="0.1" armature="0.01"/>
        <default class="thigh">
          <joint range="-20 100"/>
          <geom size="0.05 0.225" pos="0 0 -0.225"/>
          <motor gear="100"/>
        </default>
        <default class="shin">
          <joint pos="0 0 0.25" range="-150 0"/>
          <geom size="0.04 0.25"/>
          <motor gear="50"/>
        </default>
        <default class="foot">
          <joint pos="-0.06 0 0" range="-45 45"/>
          <geom size="0.05 0.1" zaxis="1 0 0"/>
          <motor gear="20"/>
        </default>
      </default>
    </default>
  </default>

  <worldbody>
    <geom name="floor" type="plane" size="250 0.8 0.2" pos="248 0 0" material="grid"/>

    <body name="torso" pos="0 0 1.3" childclass="walker">
      <light name="light" pos="0 0 2" mode="trackcom"/>
      <camera name="side" pos="0 -2 0.7" euler="60 0 0" mode="trackcom"/>
      <camera name="back" pos="-2 0 0.5" xyaxes="0 -1 0 1 0 3" mode="trackcom"/>
      <joint name="rootz" type="slide" axis="0 0 1"/>
      <joint name="rootx" type="slide" axis="1 0 0"/>
      <joint name="rooty" axis="0 1 0"/>
      <geom name="torso" size="0.07 0.3"/>

      <body name="right_thigh" pos="0 -0.05 -0.3" childclass="thigh">
        <joint name="right_hip"/>
        <geom name="right_thigh"/>
        <body name="right_leg" pos="0 0 -0.7" childclass="shin">
          <joint name="right_knee"/>
          <geom name="right_leg"/>
          <body name="right_foot" pos="0.06 0 -0.25" childclass="foot">
            <joint name="right_ankle"/>
            <geom name="right_foot"/>
          </body>
        </body>
      </body>

      <body name="left_thigh" pos="0 0.05 -0.3" childclass="thigh">
        <joint name="left_hip"/>
        <geom name="left_thigh"/>
        <body name="left_leg" pos="0 0 -0.7" childclass="shin">
          <joint name="left_knee"/>
          <geom name="left_leg"/>
          <body name="left_foot" pos="0.06 0 -0.25" childclass="foot">
            <joint name="left_ankle"/>
            <geom name="left_foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="right_hip" class="thigh" joint="right_hip"/>
    <motor name="right_knee" class="shin" joint="right_knee"/>
    <motor name="right_ankle" class="foot" joint="right_ankle"/>
    <motor name="left_hip" class="thigh" joint="left_hip"/>
    <motor name="left_knee" class="shin" joint="left_knee"/>
    <motor name="left_ankle" class="foot" joint="left_ankle"/>
  </actuator>

  <sensor>
    <subtreelinvel name="torso_subtreelinvel" body="torso"/>
  </sensor>
</mujoco>
