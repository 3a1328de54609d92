<!-- A two-link finger beside a spinner on an unpowered hinge, without gravity. -->
<mujoco model="finger">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.01" cone="elliptic" iterations="200">
    <flag gravity="disable"/>
  </option>

  <default>
    <joint axis="0 -1 0"/>
    <geom type="capsule" solimp="0 0.9 0.01" material="self"/>
    <site material="target"/>
    <motor ctrlrange="-1 1"/>
    <default class="finger">
      <joint range="-110 110" damping="2.5"/>
      <site type="ellipsoid" size="0.025 0.03 0.025" material="site" group="3"/>
    </default>
    <default class="axle">
      <geom type="cylinder" material="decoration"/>
    </default>
  </default>

  <worldbody>
    <light name="light" pos="0 0 2" directional="true" diffuse="0.6 0.6 0.6"/>
    <camera name="cam0" pos="0 -1 0.8" xyaxes="1 0 0 0 1 2"/>
    <camera name="cam1" pos="0 -1 0.4" xyaxes="1 0 0 0 0 1"/>
    <geom name="ground" type="plane" size="0.6 0.2 10" material="grid"/>
    <site name="target" size="0.03" pos="0 0 0.4"/>

    <body name="proximal" pos="-0.2 0 0.4" childclass="finger">
      <joint name="proximal" ref="-90"/>
      <geom name="proximal_decoration" class="axle" size="0.034" fromto="0 -0.033 0 0 0.033 0"/>
      <geom name="proximal" size="0.03" fromto="0 0 0 0 0 -0.17"/>
      <body name="distal" pos="0 0 -0.18">
        <joint name="distal"/>
        <geom name="distal" size="0.028" fromto="0 0 0 0 0 -0.16" contype="0" conaffinity="0"/>
        <geom name="fingertip" size="0.03" fromto="0 0 -0.13 0 0 -0.161" material="effector"/>
        <site name="touchtop" pos="0.01 0 -0.17"/>
        <site name="touchbottom" pos="-0.01 0 -0.17"/>
      </body>
    </body>

    <body name="spinner" pos="0.2 0 0.4">
      <joint name="hinge" damping="0.5" frictionloss="0.1"/>
      <geom name="cap1" size="0.04 0.09" pos="0.02 0 0"/>
      <geom name="cap2" size="0.04 0.09" pos="-0.02 0 0"/>
      <geom name="spinner_decoration" class="axle" size="0.02" fromto="0 -0.045 0 0 0.045 0"/>
      <site name="tip" size="0.02" pos="0 0 0.13"/>
    </body>
  </worldbody>

  <actuator>
    <motor name="proximal" joint="proximal" gear="30"/>
    <motor name="distal" joint="distal" gear="15"/>
  </actuator>

  <sensor>
    <jointpos name="proximal" joint="proximal"/>
    <jointpos name="distal" joint="distal"/>
    <jointvel name="proximal_velocity" joint="proximal"/>
    <jointvel name="distal_velocity" joint="distal"/>
    <jointvel name="hinge_velocity" joint="hinge"/>
    <framepos name="tip" objtype="site" objname="tip"/>
    <framepos name="target" objtype="site" objname="target"/>
    <framepos name="spinner" objtype="xbody" objname="spinner"/>
    <touch name="touchtop" site="touchtop"/>
    <touch name="touchbottom" site="touchbottom"/>
    <framepos name="touchtop_pos" objtype="site" objname="touchtop"/>
    <framepos name="touchbottom_pos" objtype="site" objname="touchbottom"/>
  </sensor>
</mujoco>
