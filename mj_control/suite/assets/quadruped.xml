<!-- A four-legged robot with three position servos a leg. The file holds the parts of every task: walls, a ball and
     a target for fetch, terrain and rangefinders for escape. Each task deletes those it does not use. -->
<mujoco model="quadruped">
  <include file="./common/skybox.xml"/>
  <include file="./common/visual.xml"/>
  <include file="./common/materials.xml"/>

  <option timestep="0.005"/>

  <visual>
    <map znear="0.005" zfar="20"/>
    <rgba rangefinder="1 1 0.1 0.1"/>
  </visual>

  <asset>
    <!-- Flat until the escape task fills it in at the start of an episode. -->
    <hfield name="terrain" nrow="201" ncol="201" size="30 30 5 0.1"/>
    <texture name="ball" builtin="checker" width="151" height="151" rgb1="0.1 0.1 0.1" rgb2="0.9 0.9 0.9"
             mark="cross" markrgb="1 1 1"/>
    <material name="ball" texture="ball"/>
  </asset>

  <default>
    <geom solimp="0.9 0.99 0.003" solref="0.01 1"/>
    <equality solimp="0.95 0.99 0.01" solref="0.005 0.5"/>
    <!-- Position servos whose set point follows the control through a low-pass filter. -->
    <general dyntype="filter" dynprm="0.1" gainprm="1000" biastype="affine" biasprm="0 -1000"/>

    <default class="wall">
      <geom type="plane" material="decoration"/>
    </default>

    <default class="body">
      <joint axis="0 1 0" armature="0.01" damping="30" solimplimit="0 0.99 0.01"/>
      <geom type="capsule" material="self" condim="1" density="500"/>
      <default class="eye">
        <geom type="cylinder" size="0.05" mass="0"/>
        <site zaxis="1 0 0" size="0.033" material="eye"/>
      </default>
      <default class="rangefinder">
        <site type="capsule" size="0.005 0.1" material="site" group="4"/>
      </default>
      <default class="yaw">
        <joint axis="0 0 1" range="-50 50"/>
        <general ctrlrange="-1 1"/>
      </default>
      <default class="thigh">
        <joint range="-20 60"/>
        <geom fromto="0 0 0 0.3 0 0.11" size="0.08"/>
      </default>
      <default class="shin">
        <joint range="-60 50"/>
        <geom fromto="0 0 0 0.25 0 -0.25" size="0.065"/>
      </default>
      <default class="foot">
        <joint range="-45 55"/>
        <geom fromto="0 0 0 0 0 -0.25" size="0.055"/>
      </default>
      <default class="toe">
        <geom type="sphere" size="0.08" material="effector" friction="1.5"/>
        <site size="0.084" material="site" group="4"/>
      </default>
    </default>

    <default class="lift">
      <general ctrlrange="-1 1.1"/>
    </default>
    <default class="extend">
      <general ctrlrange="-0.8 0.8"/>
    </default>
  </default>

  <worldbody>
    <camera name="global" mode="trackcom" pos="-10 10 10" xyaxes="-1 -1 0 1 0 1"/>
    <geom name="floor" type="plane" size="15 15 0.5" material="grid"/>
    <geom name="wall_px" class="wall" pos="-15.7 0 0.7" zaxis="1 0 1" size="1 15 0.5"/>
    <geom name="wall_py" class="wall" pos="0 -15.7 0.7" zaxis="0 1 1" size="15 1 0.5"/>
    <geom name="wall_nx" class="wall" pos="15.7 0 0.7" zaxis="-1 0 1" size="1 15 0.5"/>
    <geom name="wall_ny" class="wall" pos="0 15.7 0.7" zaxis="0 -1 1" size="15 1 0.5"/>
    <geom name="terrain" type="hfield" hfield="terrain" pos="0 0 -0.01" rgba="0.2 0.3 0.4 1"/>
    <site name="target" type="cylinder" pos="0 0 0.05" size="0.4 0.06" material="target"/>

    <body name="torso" childclass="body" pos="0 0 0.57">
      <freejoint name="root"/>
      <geom name="eye_r" class="eye" fromto="0.1 -0.07 0.12 0.31 -0.07 0.08"/>
      <geom name="eye_l" class="eye" fromto="0.1 0.07 0.12 0.31 0.07 0.08"/>
      <geom name="torso" type="ellipsoid" size="0.3 0.27 0.2" density="1000"/>
      <site name="pupil_r" class="eye" pos="0.3 -0.07 0.08"/>
      <site name="pupil_l" class="eye" pos="0.3 0.07 0.08"/>
      <site name="workspace" pos="0.8 0 -0.2" size="0.3 0.3 0.3" material="site" group="3"/>
      <!-- A fan of rays, four rows of five, looking ahead and down. -->
      <site name="rf_00" class="rangefinder" fromto="0.41 -0.02 0.11 0.34 0 0.115"/>
      <site name="rf_01" class="rangefinder" fromto="0.41 -0.01 0.11 0.34 0 0.115"/>
      <site name="rf_02" class="rangefinder" fromto="0.41 0 0.11 0.34 0 0.115"/>
      <site name="rf_03" class="rangefinder" fromto="0.41 0.01 0.11 0.34 0 0.115"/>
      <site name="rf_04" class="rangefinder" fromto="0.41 0.02 0.11 0.34 0 0.115"/>
      <site name="rf_10" class="rangefinder" fromto="0.41 -0.02 0.1 0.36 0 0.11"/>
      <site name="rf_11" class="rangefinder" fromto="0.41 -0.02 0.1 0.36 0 0.11"/>
      <site name="rf_12" class="rangefinder" fromto="0.41 0 0.1 0.36 0 0.11"/>
      <site name="rf_13" class="rangefinder" fromto="0.41 0.01 0.1 0.36 0 0.11"/>
      <site name="rf_14" class="rangefinder" fromto="0.41 0.02 0.1 0.36 0 0.11"/>
      <site name="rf_20" class="rangefinder" fromto="0.41 -0.02 0.09 0.38 0 0.105"/>
      <site name="rf_21" class="rangefinder" fromto="0.41 -0.01 0.09 0.38 0 0.105"/>
      <site name="rf_22" class="rangefinder" fromto="0.41 0 0.09 0.38 0 0.105"/>
      <site name="rf_23" class="rangefinder" fromto="0.41 0.01 0.09 0.38 0 0.105"/>
      <site name="rf_24" class="rangefinder" fromto="0.41 0.02 0.09 0.38 0 0.105"/>
      <site name="rf_30" class="rangefinder" fromto="0.41 -0.02 0.08 0.4 0 0.1"/>
      <site name="rf_31" class="rangefinder" fromto="0.41 -0.01 0.08 0.4 0 0.1"/>
      <site name="rf_32" class="rangefinder" fromto="0.41 0 0.08 0.4 0 0.1"/>
      <site name="rf_33" class="rangefinder" fromto="0.41 0.01 0.08 0.4 0 0.1"/>
      <site name="rf_34" class="rangefinder" fromto="0.41 0.02 0.08 0.4 0 0.1"/>

      <site name="torso_touch" type="box" size="0.26 0.26 0.26" rgba="0 0 1 0"/>
      <site name="torso" size="0.05" rgba="1 0 0 1"/>
      <camera name="x" mode="trackcom" pos="-1.7 0 1" xyaxes="0 -1 0 0.75 0 1"/>
      <camera name="y" mode="trackcom" pos="0 4 2" xyaxes="-1 0 0 0 -0.5 1"/>
      <camera name="egocentric" pos="0.3 0 0.11" xyaxes="0 -1 0 0.4 0 1" fovy="60"/>
      <light name="light" mode="trackcom" pos="0 0 4"/>

      <body name="hip_front_left" childclass="thigh" pos="0.2 0.2 0" euler="0 0 45">
        <joint name="yaw_front_left" class="yaw"/>
        <joint name="pitch_front_left"/>
        <geom name="thigh_front_left"/>
        <body name="knee_front_left" childclass="shin" pos="0.3 0 0.11">
          <joint name="knee_front_left"/>
          <geom name="shin_front_left"/>
          <body name="ankle_front_left" childclass="foot" pos="0.25 0 -0.25">
            <joint name="ankle_front_left"/>
            <geom name="foot_front_left"/>
            <body name="toe_front_left" childclass="toe" pos="0 0 -0.3">
              <geom name="toe_front_left"/>
              <site name="toe_front_left"/>
            </body>
          </body>
        </body>
      </body>

      <body name="hip_front_right" childclass="thigh" pos="0.2 -0.2 0" euler="0 0 -45">
        <joint name="yaw_front_right" class="yaw"/>
        <joint name="pitch_front_right"/>
        <geom name="thigh_front_right"/>
        <body name="knee_front_right" childclass="shin" pos="0.3 0 0.11">
          <joint name="knee_front_right"/>
          <geom name="shin_front_right"/>
          <body name="ankle_front_right" childclass="foot" pos="0.25 0 -0.25">
            <joint name="ankle_front_right"/>
            <geom name="foot_front_right"/>
            <body name="toe_front_right" childclass="toe" pos="0 0 -0.3">
              <geom name="toe_front_right"/>
              <site name="toe_front_right"/>
            </body>
          </body>
        </body>
      </body>

      <body name="hip_back_right" childclass="thigh" pos="-0.2 -0.2 0" euler="0 0 -135">
        <joint name="yaw_back_right" class="yaw"/>
        <joint name="pitch_back_right"/>
        <geom name="thigh_back_right"/>
        <body name="knee_back_right" childclass="shin" pos="0.3 0 0.11">
          <joint name="knee_back_right"/>
          <geom name="shin_back_right"/>
          <body name="ankle_back_right" childclass="foot" pos="0.25 0 -0.25">
            <joint name="ankle_back_right"/>
            <geom name="foot_back_right"/>
            <body name="toe_back_right" childclass="toe" pos="0 0 -0.3">
              <geom name="toe_back_right"/>
              <site name="toe_back_right"/>
            </body>
          </body>
        </body>
      </body>

      <body name="hip_back_left" childclass="thigh" pos="-0.2 0.2 0" euler="0 0 135">
        <joint name="yaw_back_left" class="yaw"/>
        <joint name="pitch_back_left"/>
        <geom name="thigh_back_left"/>
        <body name="knee_back_left" childclass="shin" pos="0.3 0 0.11">
          <joint name="knee_back_left"/>
          <geom name="shin_back_left"/>
          <body name="ankle_back_left" childclass="foot" pos="0.25 0 -0.25">
            <joint name="ankle_back_left"/>
            <geom name="foot_back_left"/>
            <body name="toe_back_left" childclass="toe" pos="0 0 -0.3">
              <geom name="toe_back_left"/>
              <site name="toe_back_left"/>
            </body>
          </body>
        </body>
      </body>
    </body>

    <body name="ball" pos="0 0 3">
      <freejoint name="ball_root"/>
      <geom name="ball" size="0.15" solref="-10000 -30" material="ball" condim="6" friction="0.7 0.005 0.005"
            priority="1"/>
      <light name="ball_light" mode="trackcom" pos="0 0 4"/>
    </body>
  </worldbody>

  <tendon>
    <!-- Held at zero by the equalities below: a leg's three pitch angles cancel, so its toe keeps its tilt. -->
    <fixed name="coupling_front_left">
      <joint joint="pitch_front_left" coef="0.333"/>
      <joint joint="knee_front_left" coef="0.333"/>
      <joint joint="ankle_front_left" coef="0.333"/>
    </fixed>
    <fixed name="coupling_front_right">
      <joint joint="pitch_front_right" coef="0.333"/>
      <joint joint="knee_front_right" coef="0.333"/>
      <joint joint="ankle_front_right" coef="0.333"/>
    </fixed>
    <fixed name="coupling_back_right">
      <joint joint="pitch_back_right" coef="0.333"/>
      <joint joint="knee_back_right" coef="0.333"/>
      <joint joint="ankle_back_right" coef="0.333"/>
    </fixed>
    <fixed name="coupling_back_left">
      <joint joint="pitch_back_left" coef="0.333"/>
      <joint joint="knee_back_left" coef="0.333"/>
      <joint joint="ankle_back_left" coef="0.333"/>
    </fixed>

    <!-- The two motions that the coupling leaves free. -->
    <fixed name="extend_front_left">
      <joint joint="pitch_front_left" coef="0.25"/>
      <joint joint="knee_front_left" coef="-0.5"/>
      <joint joint="ankle_front_left" coef="0.25"/>
    </fixed>
    <fixed name="lift_front_left">
      <joint joint="pitch_front_left" coef="0.5"/>
      <joint joint="ankle_front_left" coef="-0.5"/>
    </fixed>
    <fixed name="extend_front_right">
      <joint joint="pitch_front_right" coef="0.25"/>
      <joint joint="knee_front_right" coef="-0.5"/>
      <joint joint="ankle_front_right" coef="0.25"/>
    </fixed>
    <fixed name="lift_front_right">
      <joint joint="pitch_front_right" coef="0.5"/>
      <joint joint="ankle_front_right" coef="-0.5"/>
    </fixed>
    <fixed name="extend_back_right">
      <joint joint="pitch_back_right" coef="0.25"/>
      <joint joint="knee_back_right" coef="-0.5"/>
      <joint joint="ankle_back_right" coef="0.25"/>
    </fixed>
    <fixed name="lift_back_right">
      <joint joint="pitch_back_right" coef="0.5"/>
      <joint joint="ankle_back_right" coef="-0.5"/>
    </fixed>
    <fixed name="extend_back_left">
      <joint joint="pitch_back_left" coef="0.25"/>
      <joint joint="knee_back_left" coef="-0.5"/>
      <joint joint="ankle_back_left" coef="0.25"/>
    </fixed>
    <fixed name="lift_back_left">
      <joint joint="pitch_back_left" coef="0.5"/>
      <joint joint="ankle_back_left" coef="-0.5"/>
    </fixed>
  </tendon>

  <equality>
    <tendon name="coupling_front_left" tendon1="coupling_front_left"/>
    <tendon name="coupling_front_right" tendon1="coupling_front_right"/>
    <tendon name="coupling_back_right" tendon1="coupling_back_right"/>
    <tendon name="coupling_back_left" tendon1="coupling_back_left"/>
  </equality>

  <actuator>
    <general name="yaw_front_left" class="yaw" joint="yaw_front_left"/>
    <general name="lift_front_left" class="lift" tendon="lift_front_left"/>
    <general name="extend_front_left" class="extend" tendon="extend_front_left"/>

    <general name="yaw_front_right" class="yaw" joint="yaw_front_right"/>
    <general name="lift_front_right" class="lift" tendon="lift_front_right"/>
    <general name="extend_front_right" class="extend" tendon="extend_front_right"/>

    <general name="yaw_back_right" class="yaw" joint="yaw_back_right"/>
    <general name="lift_back_right" class="lift" tendon="lift_back_right"/>
    <general name="extend_back_right" class="extend" tendon="extend_back_right"/>

    <general name="yaw_back_left" class="yaw" joint="yaw_back_left"/>
    <general name="lift_back_left" class="lift" tendon="lift_back_left"/>
    <general name="extend_back_left" class="extend" tendon="extend_back_left"/>
  </actuator>

  <sensor>
    <accelerometer name="imu_accel" site="torso"/>
    <gyro name="imu_gyro" site="torso"/>
    <velocimeter name="velocimeter" site="torso"/>

    <force name="force_toe_front_left" site="toe_front_left"/>
    <force name="force_toe_front_right" site="toe_front_right"/>
    <force name="force_toe_back_right" site="toe_back_right"/>
    <force name="force_toe_back_left" site="toe_back_left"/>
    <torque name="torque_toe_front_left" site="toe_front_left"/>
    <torque name="torque_toe_front_right" site="toe_front_right"/>
    <torque name="torque_toe_back_right" site="toe_back_right"/>
    <torque name="torque_toe_back_left" site="toe_back_left"/>

    <subtreecom name="center_of_mass" body="torso"/>

    <rangefinder name="rf_00" site="rf_00"/>
    <rangefinder name="rf_01" site="rf_01"/>
    <rangefinder name="rf_02" site="rf_02"/>
    <rangefinder name="rf_03" site="rf_03"/>
    <rangefinder name="rf_04" site="rf_04"/>
    <rangefinder name="rf_10" site="rf_10"/>
    <rangefinder name="rf_11" site="rf_11"/>
    <rangefinder name="rf_12" site="rf_12"/>
    <rangefinder name="rf_13" site="rf_13"/>
    <rangefinder name="rf_14" site="rf_14"/>
    <rangefinder name="rf_20" site="rf_20"/>
    <rangefinder name="rf_21" site="rf_21"/>
    <rangefinder name="rf_22" site="rf_22"/>
    <rangefinder name="rf_23" site="rf_23"/>
    <rangefinder name="rf_24" site="rf_24"/>
    <rangefinder name="rf_30" site="rf_30"/>
    <rangefinder name="rf_31" site="rf_31"/>
    <rangefinder name="rf_32" site="rf_32"/>
    <rangefinder name="rf_33" site="rf_33"/>
    <rangefinder name="rf_34" site="rf_34"/>
  </sensor>
</mujoco>
