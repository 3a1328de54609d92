<!-- A pole hinged on a cart that is pushed along a rail. The multi-pole tasks nest further bodies in pole_1. -->
<mujoco model="cart-pole">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.01" integrator="RK4">
    <flag contact="disable" energy="enable"/>
  </option>

  <default>
    <default class="rail">
      <geom type="capsule" size="0.02 2" zaxis="1 0 0" material="decoration"/>
    </default>
    <default class="pole">
      <joint axis="0 1 0" damping="2e-6"/>
      <geom type="capsule" size="0.045" fromto="0 0 0 0 0 1" mass="0.1" material="self"/>
    </default>
  </default>

  <worldbody>
    <light name="light" pos="0 0 6"/>
    <camera name="fixed" pos="0 -4 1" zaxis="0 -1 0"/>
    <camera name="lookatcart" pos="0 -2 2" mode="targetbody" target="cart"/>
    <geom name="floor" type="plane" size="4 4 0.2" pos="0 0 -0.05" material="grid"/>
    <geom name="rail1" class="rail" pos="0 0.07 1"/>
    <geom name="rail2" class="rail" pos="0 -0.07 1"/>

    <body name="cart" pos="0 0 1">
      <joint name="slider" type="slide" axis="1 0 0" range="-1.8 1.8" damping="5e-4" solreflimit="0.08 1"/>
      <geom name="cart" type="box" size="0.2 0.15 0.1" mass="1" material="self"/>
      <body name="pole_1" childclass="pole">
        <joint name="hinge_1"/>
        <geom name="pole_1"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="slide" joint="slider" gear="10" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
