<!-- A two-link arm that sweeps a walled table top, seen from above. -->
<mujoco model="two-link planar reacher">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.02">
    <flag contact="disable"/>
  </option>

  <default>
    <motor gear="0.05" ctrlrange="-1 1"/>
    <default class="wall">
      <geom type="plane" material="decoration"/>
    </default>
    <default class="arm">
      <joint damping="0.01"/>
      <geom type="capsule" size="0.01" material="self"/>
    </default>
  </default>

  <worldbody>
    <light name="light" pos="0 0 1"/>
    <camera name="fixed" pos="0 0 0.75"/>
    <geom name="ground" type="plane" size="0.3 0.3 10" material="grid"/>
    <geom name="wall_x" class="wall" size="0.02 0.3 0.02" pos="-0.3 0 0.02" zaxis="1 0 0"/>
    <geom name="wall_y" class="wall" size="0.3 0.02 0.02" pos="0 -0.3 0.02" zaxis="0 1 0"/>
    <geom name="wall_neg_x" class="wall" size="0.02 0.3 0.02" pos="0.3 0 0.02" zaxis="-1 0 0"/>
    <geom name="wall_neg_y" class="wall" size="0.3 0.02 0.02" pos="0 0.3 0.02" zaxis="0 -1 0"/>
    <geom name="root" type="cylinder" size="0.011" fromto="0 0 0 0 0 0.02" material="decoration"/>
    <geom name="target" size="0.05" pos="0 0 0.01" material="target"/>

    <body name="arm" pos="0 0 0.01" childclass="arm">
      <joint name="shoulder"/>
      <geom name="arm" fromto="0 0 0 0.12 0 0"/>
      <body name="hand" pos="0.12 0 0">
        <joint name="wrist" range="-160 160"/>
        <geom name="hand" fromto="0 0 0 0.1 0 0"/>
        <body name="finger" pos="0.12 0 0">
          <camera name="hand" pos="0 0 0.2" mode="track"/>
          <geom name="finger" type="sphere" material="effector"/>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="shoulder" joint="shoulder"/>
    <motor name="wrist" joint="wrist"/>
  </actuator>
</mujoco>
