<!-- A spring-centred cup with a ball tied to its base, both moving in the x-z plane. -->
<mujoco model="ball in cup">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <default>
    <joint type="slide"/>
    <motor gear="5" ctrlrange="-1 1"/>
    <default class="cup">
      <joint stiffness="20" damping="3"/>
      <geom type="capsule" size="0.008" material="self"/>
    </default>
  </default>

  <worldbody>
    <light name="light" pos="0 0 2" directional="true" diffuse="0.6 0.6 0.6"/>
    <camera name="cam0" pos="0 -1 0.8" xyaxes="1 0 0 0 1 2"/>
    <camera name="cam1" pos="0 -1 0.4" xyaxes="1 0 0 0 0 1"/>
    <geom name="ground" type="plane" size="0.6 0.2 10" material="grid"/>

    <body name="cup" pos="0 0 0.6" childclass="cup">
      <joint name="cup_x" axis="1 0 0"/>
      <joint name="cup_z" axis="0 0 1"/>
      <geom name="cup_part_0" fromto="-0.05 0 0 -0.05 0 -0.075"/>
      <geom name="cup_part_1" fromto="-0.05 0 -0.075 -0.025 0 -0.1"/>
      <geom name="cup_part_2" fromto="-0.025 0 -0.1 0.025 0 -0.1"/>
      <geom name="cup_part_3" fromto="0.025 0 -0.1 0.05 0 -0.075"/>
      <geom name="cup_part_4" fromto="0.05 0 -0.075 0.05 0 0"/>
      <site name="cup" pos="0 0 -0.108"/>
      <site name="target" type="box" size="0.05 0.006 0.05" pos="0 0 -0.05" group="4"/>
    </body>

    <body name="ball" pos="0 0 0.2">
      <joint name="ball_x" axis="1 0 0"/>
      <joint name="ball_z" axis="0 0 1"/>
      <geom name="ball" size="0.025" material="effector"/>
      <site name="ball"/>
    </body>
  </worldbody>

  <tendon>
    <spatial name="string" range="0 0.3">
      <site site="ball"/>
      <site site="cup"/>
    </spatial>
  </tendon>

  <actuator>
    <motor name="x" joint="cup_x"/>
    <motor name="z" joint="cup_z"/>
  </actuator>
</mujoco>
