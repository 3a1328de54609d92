<!-- The stage for a chain of masses on springs, whose dynamics are linear. The task adds the bodies, their motors and
     the tendons that draw the links between them. -->
<mujoco model="LQR">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.03">
    <flag constraint="disable"/>
  </option>

  <default>
    <joint type="slide" axis="0 1 0"/>
    <geom size="0.1" material="self"/>
    <site size="0.01"/>
    <tendon width="0.02" material="self"/>
  </default>

  <worldbody>
    <light name="light" pos="0 0 2"/>
    <camera name="cam0" pos="-1.428 -0.311 0.856" xyaxes="0.099 -0.995 0 0.35 0.035 0.936"/>
    <camera name="cam1" pos="1.787 2.452 4.331" xyaxes="-1 0 0 0 -0.868 0.497"/>
    <geom name="floor" type="plane" size="4 1 0.2" material="grid"/>
    <geom name="origin" type="box" size="2 0.003 0.05" pos="2 0 0.05" rgba="0.5 0.5 0.5 0.5"/>
  </worldbody>
</mujoco>
