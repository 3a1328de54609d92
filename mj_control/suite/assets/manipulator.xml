<!-- A planar arm with a two-fingered gripper. The file holds every prop; a task keeps one object, its target and at
     most one receptacle, and deletes the other bodies. -->
<mujoco model="planar manipulator">
  <include file="./common/skybox.xml"/>
  <include file="./common/visual.xml"/>
  <include file="./common/materials.xml"/>

  <option timestep="0.001" cone="elliptic"/>

  <visual>
    <map shadowclip="0.5"/>
  </visual>

  <asset>
    <texture name="background" type="2d" builtin="flat" width="800" height="800" rgb1="0.2 0.3 0.4"
             mark="random" markrgb="1 1 1"/>
    <material name="background" texture="background" texuniform="true"/>
  </asset>

  <default>
    <joint solimplimit="0 0.99 0.01" solreflimit="0.005 1"/>
    <geom friction="0.7" solimp="0.9 0.97 0.001" solref="0.005 1"/>
    <site size="0.003 0.003 0.003" material="site" group="3"/>
    <tendon width="0.01"/>
    <motor ctrlrange="-1 1"/>

    <default class="wall">
      <geom type="plane" size="0.4 0.2 10" material="grid"/>
    </default>

    <default class="arm">
      <joint axis="0 -1 0"/>
      <geom type="capsule" material="self" density="500"/>
      <default class="palm">
        <geom size="0.008"/>
        <site type="box" group="4"/>
      </default>
      <default class="digit">
        <joint range="-10 60" damping="0.5"/>
        <geom size="0.007"/>
        <site type="box" pos="0.022 0 -0.002" size="0.018 0.005 0.005" group="4"/>
      </default>
      <!-- The tips have no motor, only a weak spring. -->
      <default class="tip">
        <joint range="-40 20" damping="0.01" stiffness="0.01"/>
        <geom type="sphere" size="0.008" material="effector"/>
        <site type="box" pos="0.003 0 0.003" size="0.012 0.005 0.008" group="4"/>
      </default>
    </default>

    <default class="object">
      <geom material="self"/>
      <default class="peg">
        <geom type="capsule" size="0.005"/>
        <site type="box"/>
      </default>
    </default>

    <default class="receptacle">
      <geom material="decoration" friction="0"/>
      <default class="slot">
        <geom type="box"/>
        <site type="box"/>
      </default>
      <default class="cup">
        <geom type="capsule" size="0.008"/>
      </default>
    </default>

    <default class="target">
      <geom material="target" contype="0" conaffinity="0"/>
      <default class="target_peg">
        <geom type="capsule" size="0.005"/>
        <site type="box"/>
      </default>
    </default>
  </default>

  <worldbody>
    <light name="light" directional="true" pos="0 0 1" diffuse="0.6 0.6 0.6"/>
    <camera name="fixed" pos="0 -16 0.4" xyaxes="1 0 0 0 0 1" fovy="4"/>
    <geom name="floor" class="wall"/>
    <geom name="wall1" class="wall" pos="-0.682843 0 0.282843" zaxis="1 0 1"/>
    <geom name="wall2" class="wall" pos="0.682843 0 0.282843" zaxis="-1 0 1"/>
    <geom name="background" class="wall" pos="0 0.2 0.5" zaxis="0 -1 0" size="1 0.5 10" material="background"/>
    <geom name="arm_root" type="cylinder" fromto="0 -0.022 0.4 0 0.022 0.4" size="0.024" material="decoration"
          contype="0" conaffinity="0"/>

    <!-- Arm -->
    <body name="upper_arm" childclass="arm" pos="0 0 0.4">
      <joint name="arm_root" damping="2"/>
      <geom name="upper_arm" fromto="0 0 0 0 0 0.18" size="0.02"/>
      <body name="middle_arm" pos="0 0 0.18">
        <joint name="arm_shoulder" range="-160 160" damping="1.5"/>
        <geom name="middle_arm" fromto="0 0 0 0 0 0.15" size="0.017"/>
        <body name="lower_arm" pos="0 0 0.15">
          <joint name="arm_elbow" range="-160 160" damping="1"/>
          <geom name="lower_arm" fromto="0 0 0 0 0 0.12" size="0.014"/>
          <body name="hand" pos="0 0 0.12">
            <joint name="arm_wrist" range="-140 140" damping="0.5"/>
            <geom name="hand" fromto="0 0 0 0 0 0.03" size="0.011"/>
            <geom name="palm1" class="palm" fromto="0 0 0.03 0.03 0 0.045"/>
            <geom name="palm2" class="palm" fromto="0 0 0.03 -0.03 0 0.045"/>
            <site name="grasp" pos="0 0 0.065"/>
            <site name="palm_touch" class="palm" pos="0 0 0.043" size="0.025 0.005 0.008"/>

            <!-- The point between the closed fingertips. -->
            <body name="pinch site" pos="0 0 0.09">
              <inertial mass="1e-06" pos="0 0 0" diaginertia="1e-12 1e-12 1e-12"/>
              <site name="pinch"/>
              <camera name="hand" mode="track" pos="0 -0.3 0" xyaxes="1 0 0 0 0 1"/>
            </body>

            <body name="thumb" childclass="digit" pos="0.03 0 0.045" euler="0 -90 0">
              <joint name="thumb"/>
              <geom name="thumb1" fromto="0 0 0 0.02 0 -0.01"/>
              <geom name="thumb2" fromto="0.02 0 -0.01 0.04 0 -0.01"/>
              <site name="thumb_touch" euler="0 15 0"/>
              <body name="thumbtip" childclass="tip" pos="0.05 0 -0.01">
                <joint name="thumbtip"/>
                <geom name="thumbtip1" pos="-0.003 0 0"/>
                <geom name="thumbtip2" pos="0.003 0 0"/>
                <site name="thumbtip_touch"/>
              </body>
            </body>

            <body name="finger" childclass="digit" pos="-0.03 0 0.045" euler="0 90 180">
              <joint name="finger"/>
              <geom name="finger1" fromto="0 0 0 0.02 0 -0.01"/>
              <geom name="finger2" fromto="0.02 0 -0.01 0.04 0 -0.01"/>
              <site name="finger_touch" euler="0 15 0"/>
              <body name="fingertip" childclass="tip" pos="0.05 0 -0.01">
                <joint name="fingertip"/>
                <geom name="fingertip1" pos="-0.003 0 0"/>
                <geom name="fingertip2" pos="0.003 0 0"/>
                <site name="fingertip_touch"/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>

    <!-- Objects. Each slide's ref equals the body's position, so qpos reads as world coordinates. -->
    <body name="ball" childclass="object" pos="0.4 0 0.4">
      <joint name="ball_x" type="slide" axis="1 0 0" ref="0.4"/>
      <joint name="ball_z" type="slide" ref="0.4"/>
      <joint name="ball_y" axis="0 1 0"/>
      <geom name="ball" size="0.022"/>
      <site name="ball"/>
    </body>

    <body name="peg" childclass="peg" pos="-0.4 0 0.4">
      <joint name="peg_x" type="slide" axis="1 0 0" ref="-0.4"/>
      <joint name="peg_z" type="slide" ref="0.4"/>
      <joint name="peg_y" axis="0 1 0"/>
      <geom name="blade" fromto="0 0 -0.013 0 0 -0.113"/>
      <geom name="guard" fromto="-0.017 0 -0.043 0.017 0 -0.043"/>
      <site name="peg" pos="0 0 -0.063"/>
      <site name="peg_pinch" pos="0 0 -0.025"/>
      <site name="peg_grasp"/>
      <site name="peg_tip" pos="0 0 -0.113"/>
      <body name="pommel" pos="0 0 -0.013">
        <geom name="pommel" type="sphere" size="0.009"/>
      </body>
    </body>

    <!-- Receptacles -->
    <body name="slot" childclass="slot" pos="-0.405 0 0.2" euler="0 20 0">
      <geom name="slot_0" pos="-0.0252 0 -0.083" size="0.0198 0.01 0.035"/>
      <geom name="slot_1" pos="0.0252 0 -0.083" size="0.0198 0.01 0.035"/>
      <geom name="slot_2" pos="0 0 -0.138" size="0.045 0.01 0.02"/>
      <site name="slot"/>
      <site name="slot_end" pos="0 0 -0.05"/>
    </body>

    <body name="cup" childclass="cup" pos="0.3 0 0.4" euler="0 -15 0">
      <geom name="cup_0" fromto="-0.03 0 0.06 -0.03 0 -0.015"/>
      <geom name="cup_1" fromto="-0.03 0 -0.015 0 0 -0.04"/>
      <geom name="cup_2" fromto="0 0 -0.04 0.03 0 -0.015"/>
      <geom name="cup_3" fromto="0.03 0 -0.015 0.03 0 0.06"/>
      <site name="cup" size="0.005 0.003 0.003"/>
    </body>

    <!-- Targets: ghosts of the objects, showing where to bring them. -->
    <body name="target_ball" childclass="target" pos="0.4 0.001 0.4">
      <geom name="target_ball" size="0.02"/>
      <site name="target_ball"/>
    </body>

    <body name="target_peg" childclass="target_peg" pos="-0.2 0.001 0.4">
      <geom name="target_blade" fromto="0 0 -0.013 0 0 -0.113"/>
      <geom name="target_guard" fromto="-0.017 0 -0.043 0.017 0 -0.043"/>
      <geom name="target_pommel" type="sphere" pos="0 0 -0.013" size="0.009"/>
      <site name="target_peg" pos="0 0 -0.063"/>
      <site name="target_peg_pinch" pos="0 0 -0.025"/>
      <site name="target_peg_grasp"/>
      <site name="target_peg_tip" pos="0 0 -0.113"/>
    </body>
  </worldbody>

  <tendon>
    <fixed name="grasp">
      <joint joint="thumb" coef="0.5"/>
      <joint joint="finger" coef="0.5"/>
    </fixed>
    <fixed name="coupling">
      <joint joint="thumb" coef="-0.5"/>
      <joint joint="finger" coef="0.5"/>
    </fixed>
  </tendon>

  <!-- Thumb and finger close together. -->
  <equality>
    <tendon name="coupling" tendon1="coupling" solimp="0.95 0.99 0.001" solref="0.005 0.5"/>
  </equality>

  <actuator>
    <motor name="root" joint="arm_root" gear="12"/>
    <motor name="shoulder" joint="arm_shoulder" gear="8"/>
    <motor name="elbow" joint="arm_elbow" gear="4"/>
    <motor name="wrist" joint="arm_wrist" gear="2"/>
    <motor name="grasp" tendon="grasp" gear="2"/>
  </actuator>

  <sensor>
    <touch name="palm_touch" site="palm_touch"/>
    <touch name="finger_touch" site="finger_touch"/>
    <touch name="thumb_touch" site="thumb_touch"/>
    <touch name="fingertip_touch" site="fingertip_touch"/>
    <touch name="thumbtip_touch" site="thumbtip_touch"/>
  </sensor>
</mujoco>
