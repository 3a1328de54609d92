<!-- One of everything that the ray caster draws. -->
<mujoco>
  <statistic extent="4" center="0 0 0.3"/>
  <visual>
    <rgba haze="0.6 0.7 0.9 1" rangefinder="1 0 0 1"/>
  </visual>

  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.3 0.5 0.9" rgb2="0.1 0 0.1" width="64" height="64"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.9 0.9 0.8" rgb2="0.2 0.4 0.2" width="64" height="48"/>
    <texture name="dice" builtin="gradient" rgb1="1 0.3 0" rgb2="0 0.4 1" width="32" mark="cross" markrgb="1 1 1"/>
    <material name="floor" texture="tiles" texrepeat="1 2" texuniform="true" reflectance="0.3"/>
    <material name="wrapped" texture="tiles" texrepeat="1.5 1.2"/>
    <material name="cubed" texture="dice"/>
    <material name="cubed_evenly" texture="dice" texuniform="true"/>
    <material name="glowing" rgba="0.2 0.9 0.5 1" emission="0.5" specular="1" shininess="0.1"/>
    <hfield name="hills" nrow="3" ncol="4" size="0.6 0.4 0.4 0.1" elevation="0 1 0.2 0.5 0.7 0.1 0.9 0 0.3 0.6 0 1"/>
  </asset>

  <worldbody>
    <light pos="-2 -1 4" dir="0.5 0.2 -1" diffuse="0.6 0.5 0.4" attenuation="0.5 0.1 0.02" exponent="3"/>
    <light pos="2 1 3" dir="-0.4 -0.3 -1" directional="true" diffuse="0.2 0.3 0.4"/>
    <camera name="low" pos="0.3 -3.6 1.1" xyaxes="1 0 0 0 0.2 1"/>
    <camera name="high" pos="1.5 2 3" mode="targetbody" target="probe" fovy="60"/>
    <camera name="beneath" pos="0 -3 -1" mode="targetbody" target="probe"/>
    <geom name="floor" type="plane" size="0 0 0.1" material="floor"/>
    <geom type="hfield" hfield="hills" pos="-1.2 1 0.2" euler="0 0 20" material="wrapped"/>
    <geom type="plane" size="0.4 0.3 0.1" pos="1.4 1.2 0.5" zaxis="-0.3 -1 0.5" material="wrapped"/>

    <geom type="sphere" size="0.25" pos="-1.2 0 0.3" material="wrapped"/>
    <geom type="capsule" size="0.15 0.2" pos="-0.6 0 0.4" euler="30 20 0" material="wrapped"/>
    <geom type="ellipsoid" size="0.25 0.15 0.3" pos="0 0 0.35" euler="0 30 40" material="wrapped"/>
    <geom type="cylinder" size="0.2 0.2" pos="0.6 0 0.3" euler="40 0 0" material="wrapped"/>
    <geom type="box" size="0.2 0.15 0.25" pos="1.2 0 0.35" euler="20 10 30" material="wrapped"/>

    <geom type="sphere" size="0.2" pos="-0.9 -0.9 0.2" material="cubed"/>
    <geom type="box" size="0.1 0.2 0.15" pos="-0.3 -0.9 0.2" euler="0 0 30" material="cubed_evenly"/>
    <geom type="sphere" size="0.2" pos="0.3 -0.9 0.2" material="glowing"/>
    <geom type="capsule" size="0.15 0.2" pos="0.9 -0.9 0.4" rgba="1 0.2 0.2 0.4"/>

    <site name="hook" type="box" size="0.08 0.08 0.08" pos="-1 0.3 1.4" rgba="1 1 0 1"/>
    <body name="probe" pos="0.2 0.5 1">
      <site name="eye" size="0.06" zaxis="1 0.3 -1" rgba="0 1 1 0.6"/>
    </body>
  </worldbody>

  <tendon>
    <spatial width="0.03" rgba="1 0 1 1">
      <site site="hook"/>
      <site site="eye"/>
    </spatial>
  </tendon>
  <sensor>
    <rangefinder site="eye"/>
  </sensor>
</mujoco>
