<!-- The palette shared by every model. Reward visualisation recolours a material X by blending from X_default to
     X_highlight. -->
<mujoco>
  <asset>
    <texture name="grid" type="2d" width="300" height="300"
             builtin="checker" rgb1="0.1 0.2 0.3" rgb2="0.2 0.3 0.4" mark="edge" markrgb="0.2 0.3 0.4"/>
    <material name="grid" texture="grid" texuniform="true" reflectance="0.2"/>

    <material name="self" rgba="0.7 0.5 0.3 1"/>
    <material name="self_default" rgba="0.7 0.5 0.3 1"/>
    <material name="self_highlight" rgba="0 0.5 0.3 1"/>

    <material name="effector" rgba="0.7 0.4 0.2 1"/>
    <material name="effector_default" rgba="0.7 0.4 0.2 1"/>
    <material name="effector_highlight" rgba="0 0.5 0.3 1"/>

    <material name="decoration" rgba="0.3 0.5 0.7 1"/>
    <material name="eye" rgba="0 0.2 1 1"/>

    <material name="target" rgba="0.6 0.3 0.3 1"/>
    <material name="target_default" rgba="0.6 0.3 0.3 1"/>
    <material name="target_highlight" rgba="0.6 0.3 0.3 0.4"/>

    <material name="site" rgba="0.5 0.5 0.5 0.3"/>
  </asset>
</mujoco>
