<!-- A starry sky that fades from blue overhead to black. -->
<mujoco>
  <asset>
    <texture name="skybox" type="skybox" width="800" height="800"
             builtin="gradient" rgb1="0.4 0.6 0.8" rgb2="0 0 0" mark="random" markrgb="1 1 1"/>
  </asset>
</mujoco>
