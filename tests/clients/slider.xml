<mujoco model="slider">
  <include file="./common/visual.xml"/>
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>

  <worldbody>
    <light pos="0 0 2"/>
    <camera name="side" pos="0 -2 0.5" xyaxes="1 0 0 0 0.2 1"/>
    <geom name="floor" type="plane" size="2 2 0.1" material="grid"/>
    <geom name="goal" size="0.05" pos="0 0 0.1" material="target" contype="0" conaffinity="0"/>
    <body name="puck" pos="0 0 0.1">
      <joint name="x" type="slide" axis="1 0 0" range="-1 1"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <geom size="0.1" mass="1" friction="0.1" material="self"/>
      <site name="skin" size="0.11" group="3"/>
    </body>
  </worldbody>

  <actuator>
    <motor name="push" joint="x" gear="20" ctrlrange="-2 2"/>
  </actuator>
  <sensor>
    <touch name="touch" site="skin"/>
  </sensor>
</mujoco>
