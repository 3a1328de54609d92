<!-- A small mass pushed across a walled table top, seen from above. -->
<mujoco model="planar point mass">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.02">
    <flag contact="disable"/>
  </option>

  <default>
    <joint type="slide" range="-0.29 0.29" damping="1"/>
    <motor gear="0.1" ctrlrange="-1 1"/>
    <default class="wall">
      <geom type="plane" material="decoration"/>
    </default>
  </default>

  <worldbody>
    <light name="light" pos="0 0 1"/>
    <camera name="fixed" pos="0 0 0.75"/>
    <geom name="ground" type="plane" size="0.3 0.3 0.1" material="grid"/>
    <geom name="wall_x" class="wall" size="0.02 0.3 0.02" pos="-0.3 0 0.02" zaxis="1 0 0"/>
    <geom name="wall_y" class="wall" size="0.3 0.02 0.02" pos="0 -0.3 0.02" zaxis="0 1 0"/>
    <geom name="wall_neg_x" class="wall" size="0.02 0.3 0.02" pos="0.3 0 0.02" zaxis="-1 0 0"/>
    <geom name="wall_neg_y" class="wall" size="0.3 0.02 0.02" pos="0 0.3 0.02" zaxis="0 -1 0"/>
    <geom name="target" size="0.015" pos="0 0 0.01" material="target"/>

    <body name="pointmass" pos="0 0 0.01">
      <camera name="cam0" pos="0 -0.3 0.3" xyaxes="1 0 0 0 0.7 0.7"/>
      <joint name="root_x" axis="1 0 0"/>
      <joint name="root_y" axis="0 1 0"/>
      <geom name="pointmass" size="0.01" mass="0.3" material="self"/>
    </body>
  </worldbody>

  <!-- The hard task redraws all four coefficients each episode, so the zeros must be listed too. -->
  <tendon>
    <fixed name="t1">
      <joint joint="root_x" coef="1"/>
      <joint joint="root_y" coef="0"/>
    </fixed>
    <fixed name="t2">
      <joint joint="root_x" coef="0"/>
      <joint joint="root_y" coef="1"/>
    </fixed>
  </tendon>

  <actuator>
    <motor name="t1" tendon="t1"/>
    <motor name="t2" tendon="t2"/>
  </actuator>
</mujoco>
