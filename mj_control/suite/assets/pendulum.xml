<!-- A weight on a massless rod, upright at zero angle. The motor is too weak to lift it without swinging. -->
<mujoco model="pendulum">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.02">
    <flag contact="disable" energy="enable"/>
  </option>

  <worldbody>
    <light name="light" pos="0 0 2"/>
    <camera name="fixed" pos="0 -1.5 2" xyaxes="1 0 0 0 1 1"/>
    <camera name="lookat" pos="0 -2 1" mode="targetbodycom" target="pole"/>
    <geom name="floor" type="plane" size="2 2 0.2" material="grid"/>

    <body name="pole" pos="0 0 0.6">
      <joint name="hinge" axis="0 1 0" damping="0.1"/>
      <geom name="base" type="cylinder" size="0.021" fromto="0 -0.03 0 0 0.03 0" mass="0" material="decoration"/>
      <geom name="pole" type="capsule" size="0.02" fromto="0 0 0 0 0 0.5" mass="0" material="self"/>
      <geom name="mass" size="0.05" pos="0 0 0.5" mass="1" material="effector"/>
    </body>
  </worldbody>

  <actuator>
    <motor name="torque" joint="hinge" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
