<!-- The head of a snake that swims in the x-y plane through a dense fluid. The task adds the segments behind it, with
     their motors and sensors. -->
<mujoco model="swimmer">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option density="3000">
    <flag contact="disable"/>
  </option>

  <default>
    <joint pos="0 -0.05 0"/>
    <motor gear="5e-4" ctrlrange="-1 1"/>
    <default class="swimmer">
      <joint armature="1e-6" solreflimit="0.05 1" solimplimit="0 0.8 0.1"/>
      <geom mass="0"/>
      <site size="0.01" rgba="0 0 0 0"/>
      <default class="visual">
        <geom type="capsule" size="0.01" fromto="0 -0.05 0 0 0.05 0" material="self"/>
      </default>
      <!-- Drag follows from a body's inertia, so the mass sits in a hidden blade that resists sideways motion. -->
      <default class="inertial">
        <geom type="box" size="0.001 0.05 0.01" mass="0.01" rgba="0 0 0 0"/>
      </default>
    </default>
    <!-- Keeps the root joints from inheriting the segments' armature and limit settings. -->
    <default class="root"/>
  </default>

  <worldbody>
    <light name="target_light" pos="1 1 1.5" diffuse="1 1 1"/>
    <geom name="ground" type="plane" size="2 2 0.1" material="grid"/>
    <geom name="target" size="0.1" pos="1 1 0.05" material="target"/>

    <body name="head" pos="0 0 0.05" childclass="swimmer">
      <light name="light_1" pos="0 0 1.5" diffuse="0.8 0.8 0.8"/>
      <camera name="tracking1" pos="0 -0.2 0.5" xyaxes="1 0 0 0 1 1" fovy="60" mode="trackcom"/>
      <camera name="tracking2" pos="-0.9 0.5 0.15" xyaxes="0 -1 0 0.3 0 1" fovy="60" mode="trackcom"/>
      <camera name="eyes" pos="0 -0.058 0.005" xyaxes="-1 0 0 0 0 1"/>
      <joint name="rootx" class="root" type="slide" axis="1 0 0"/>
      <joint name="rooty" class="root" type="slide" axis="0 1 0"/>
      <joint name="rootz" class="root" axis="0 0 1"/>
      <geom name="head" type="ellipsoid" size="0.02 0.04 0.017" pos="0 -0.022 0" material="self"/>
      <geom name="nose" size="0.004" pos="0 -0.06 0" material="effector"/>
      <geom name="eyes" type="capsule" size="0.004" fromto="-0.006 -0.054 0.005 0.006 -0.054 0.005" material="eye"/>
      <geom name="inertial" class="inertial"/>
      <geom name="visual" class="visual"/>
      <site name="head"/>
    </body>
  </worldbody>

  <!-- Observations slice sensordata by position: 12 values, then a velocimeter and a gyro for each link. -->
  <sensor>
    <framepos name="nose_pos" objtype="geom" objname="nose"/>
    <framepos name="target_pos" objtype="geom" objname="target"/>
    <framexaxis name="head_xaxis" objtype="xbody" objname="head"/>
    <frameyaxis name="head_yaxis" objtype="xbody" objname="head"/>
    <velocimeter name="head_vel" site="head"/>
    <gyro name="head_gyro" site="head"/>
  </sensor>
</mujoco>
