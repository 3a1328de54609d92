<!-- A humanoid with the skeleton of the CMU motion capture database: 56 motorised hinges, each named after its bone
     and axis. As in that database, y is up in the root's frame, so the root is turned to stand upright. -->
<mujoco model="humanoid_CMU">
  <include file="./common/skybox.xml"/>
  <include file="./common/visual.xml"/>
  <include file="./common/materials.xml"/>

  <statistic extent="2" center="0 0 1"/>

  <default>
    <geom friction="0.7" solimp="0.95 0.99 0.003" solref="0.015 1"/>
    <motor ctrlrange="-1 1" gear="20"/>

    <default class="body">
      <joint armature="0.01" solimplimit="0 0.99 0.01"/>
      <geom type="capsule" material="self"/>
      <!-- Springs and dampers, from the stiffest joints to the loosest. -->
      <default class="trunk">
        <joint stiffness="30" damping="10"/>
      </default>
      <default class="firm">
        <joint stiffness="10" damping="5"/>
      </default>
      <default class="limb">
        <joint stiffness="0.5" damping="4"/>
      </default>
      <default class="extremity">
        <joint stiffness="0.1" damping="1"/>
        <default class="toes">
          <geom type="sphere" size="0.02"/>
        </default>
      </default>
      <default class="touch">
        <site rgba="0 0 1 0.5" group="3"/>
      </default>
    </default>
  </default>

  <worldbody>
    <light name="tracking_light" mode="trackcom" pos="0 0 7"/>
    <camera name="back" mode="trackcom" pos="0 3 2.4" xyaxes="-1 0 0 0 -1 2"/>
    <camera name="side" mode="trackcom" pos="-3 0 2.4" xyaxes="0 -1 0 1 0 2"/>
    <geom name="floor" type="plane" size="100 100 0.2" material="grid"/>

    <body name="root" childclass="body" pos="0 0 1" euler="90 0 0">
      <freejoint name="root"/>
      <geom name="root_geom" pos="0 -0.05 0" quat="1 0 -1 0" size="0.09 0.06"/>
      <site name="root" size="0.01" rgba="0.5 0.5 0.5 0"/>

      <!-- Left leg -->
      <body name="lhipjoint">
        <geom name="lhipjoint" pos="0.051 -0.046 0.025" quat="0.5708 -0.566602 -0.594264 0" size="0.008 0.022"/>
        <body name="lfemur" childclass="firm" pos="0.102 -0.092 0.05" quat="1 0 0 0.17365">
          <joint name="lfemurrz" range="-60 70"/>
          <joint name="lfemurry" axis="0 1 0" range="-70 70"/>
          <joint name="lfemurrx" axis="1 0 0" range="-160 20"/>
          <geom name="lfemur" pos="-0.01 -0.202473 0" quat="0.7 -0.7 -0.1228 -0.07" size="0.06 0.17"/>
          <body name="ltibia" childclass="limb" pos="0 -0.404945 0">
            <joint name="ltibiarx" axis="1 0 0" range="1 170"/>
            <geom name="ltibia" pos="0 -0.202846 0" quat="0.7 -0.7 -0.1228 -0.1228" size="0.03 0.1825614"/>
            <geom name="lcalf" pos="0 -0.1 -0.01" quat="0.7 -0.7 -0.1228 -0.1228" size="0.045 0.08"/>
            <body name="lfoot" childclass="firm" pos="0 -0.405693 0" quat="0.707107 -0.707107 0 0">
              <joint name="lfootrz" range="-70 20"/>
              <joint name="lfootrx" axis="1 0 0" range="-45 90"/>
              <geom name="lfoot0" pos="-0.02 -0.023 -0.01" euler="100 -2 0" size="0.02 0.06"/>
              <geom name="lfoot1" pos="0 -0.023 -0.01" euler="100 0 0" size="0.02 0.06"/>
              <geom name="lfoot2" pos="0.01 -0.023 -0.01" euler="100 10 0" size="0.02 0.06"/>
              <site name="lfoot_touch" class="touch" type="box" pos="-0.005 -0.02 -0.025" euler="10 0 0"
                    size="0.04 0.08 0.02"/>
              <body name="ltoes" childclass="toes" pos="0 -0.106372 -0.0227756">
                <joint name="ltoesrx" axis="1 0 0" range="-90 20"/>
                <geom name="ltoes0" pos="-0.025 -0.01 -0.01"/>
                <geom name="ltoes1" pos="0 -0.005 -0.01"/>
                <geom name="ltoes2" pos="0.02 0.001 -0.01"/>
                <site name="ltoes_touch" class="touch" type="capsule" pos="-0.005 -0.005 -0.01" zaxis="1 0.2 0"
                      size="0.025 0.02"/>
              </body>
            </body>
          </body>
        </body>
      </body>

      <!-- Right leg -->
      <body name="rhipjoint">
        <geom name="rhipjoint" pos="-0.051 -0.046 0.025" quat="0.574856 -0.547594 0.608014 0" size="0.008 0.022"/>
        <body name="rfemur" childclass="firm" pos="-0.102 -0.092 0.05" quat="1 0 0 -0.17365">
          <joint name="rfemurrz" range="-70 60"/>
          <joint name="rfemurry" axis="0 1 0" range="-70 70"/>
          <joint name="rfemurrx" axis="1 0 0" range="-160 20"/>
          <geom name="rfemur" pos="0.01 -0.202473 0" quat="0.7 -0.7 0.1228 0.07" size="0.06 0.17"/>
          <body name="rtibia" childclass="limb" pos="0 -0.404945 0">
            <joint name="rtibiarx" axis="1 0 0" range="1 170"/>
            <geom name="rtibia" pos="0 -0.202846 0" quat="0.7 -0.7 0.1228 0.1228" size="0.03 0.1825614"/>
            <geom name="rcalf" pos="0 -0.1 -0.01" quat="0.7 -0.7 -0.1228 -0.1228" size="0.045 0.08"/>
            <body name="rfoot" childclass="firm" pos="0 -0.405693 0" quat="0.707107 -0.707107 0 0">
              <joint name="rfootrz" range="-20 70"/>
              <joint name="rfootrx" axis="1 0 0" range="-45 90"/>
              <geom name="rfoot0" pos="0.02 -0.023 -0.01" euler="100 2 0" size="0.02 0.06"/>
              <geom name="rfoot1" pos="0 -0.023 -0.01" euler="100 0 0" size="0.02 0.06"/>
              <geom name="rfoot2" pos="-0.01 -0.023 -0.01" euler="100 -10 0" size="0.02 0.06"/>
              <site name="rfoot_touch" class="touch" type="box" pos="0.005 -0.02 -0.025" euler="10 0 0"
                    size="0.04 0.08 0.02"/>
              <body name="rtoes" childclass="toes" pos="0 -0.106372 -0.0227756">
                <joint name="rtoesrx" axis="1 0 0" range="-90 20"/>
                <geom name="rtoes0" pos="0.025 -0.01 -0.01"/>
                <geom name="rtoes1" pos="0 -0.005 -0.01"/>
                <geom name="rtoes2" pos="-0.02 0.001 -0.01"/>
                <site name="rtoes_touch" class="touch" type="capsule" pos="0.005 -0.005 -0.01" zaxis="1 -0.2 0"
                      size="0.025 0.02"/>
              </body>
            </body>
          </body>
        </body>
      </body>

      <!-- Spine -->
      <body name="lowerback" childclass="trunk">
        <joint name="lowerbackrz" range="-30 30"/>
        <joint name="lowerbackry" axis="0 1 0" range="-30 30"/>
        <joint name="lowerbackrx" axis="1 0 0" range="-20 45"/>
        <geom name="lowerback" pos="0 0.056 0.03" quat="1 0 1 0" size="0.065 0.055"/>
        <body name="upperback" pos="0 0.1 -0.01">
          <joint name="upperbackrz" range="-30 30"/>
          <joint name="upperbackry" axis="0 1 0" range="-30 30"/>
          <joint name="upperbackrx" axis="1 0 0" range="-20 45"/>
          <geom name="upperback" pos="0 0.06 0.02" quat="1 0 1 0" size="0.06 0.06"/>
          <body name="thorax" pos="0.000512528 0.11356 0.000936821">
            <joint name="thoraxrz" range="-30 30"/>
            <joint name="thoraxry" axis="0 1 0" range="-30 30"/>
            <joint name="thoraxrx" axis="1 0 0" range="-20 45"/>
            <geom name="thorax" pos="0 0.05 0" quat="1 0 1 0" size="0.08 0.07"/>

            <!-- Neck and head -->
            <body name="lowerneck" childclass="firm" pos="0 0.113945 0.00468037">
              <joint name="lowerneckrz" range="-30 30"/>
              <joint name="lowerneckry" axis="0 1 0" range="-30 30"/>
              <joint name="lowerneckrx" axis="1 0 0" range="-20 45"/>
              <geom name="lowerneck" pos="0 0.04 -0.02" quat="1 1 0 0" size="0.08 0.02"/>
              <body name="upperneck" pos="0 0.09 0.01">
                <joint name="upperneckrz" range="-30 30"/>
                <joint name="upperneckry" axis="0 1 0" range="-30 30"/>
                <joint name="upperneckrx" axis="1 0 0" range="-20 45"/>
                <geom name="upperneck" pos="0 0.05 0" quat="0.8 1 0 0" size="0.05 0.03"/>
                <body name="head" pos="0 0.09 0">
                  <joint name="headrz" range="-30 30"/>
                  <joint name="headry" axis="0 1 0" range="-30 30"/>
                  <joint name="headrx" axis="1 0 0" range="-20 45"/>
                  <geom name="head" pos="0 0.11 0.03" quat="1 0.9 0 0" size="0.085 0.035"/>
                  <geom name="leye" type="sphere" pos="0.03 0.11 0.1" size="0.02"/>
                  <geom name="reye" type="sphere" pos="-0.03 0.11 0.1" size="0.02"/>
                  <camera name="egocentric" xyaxes="-1 0 0 0 1 0" fovy="80"/>
                </body>
              </body>
            </body>

            <!-- Left arm -->
            <body name="lclavicle" pos="0 0.113945 0.00468037">
              <joint name="lclaviclerz" range="0 20"/>
              <joint name="lclaviclery" axis="0 1 0" range="-20 10"/>
              <geom name="lclavicle" pos="0.09 0.05 -0.01" quat="1 0 -1 -0.4" size="0.08 0.04"/>
              <body name="lhumerus" childclass="limb" pos="0.183 0.076 0.01" quat="0.18 0.68 -0.68 0.18">
                <joint name="lhumerusrz" range="-90 90"/>
                <joint name="lhumerusry" axis="0 1 0" range="-90 90"/>
                <joint name="lhumerusrx" axis="1 0 0" range="-60 90"/>
                <geom name="lhumerus" pos="0 -0.138 0" quat="0.612 -0.612 0.35 0.35" size="0.035 0.124"/>
                <body name="lradius" pos="0 -0.277 0">
                  <joint name="lradiusrx" axis="1 0 0" range="-10 170"/>
                  <geom name="lradius" pos="0 -0.08 0" quat="0.612 -0.612 0.35 0.35" size="0.03 0.06"/>
                  <body name="lwrist" childclass="extremity" pos="0 -0.17 0" quat="-0.5 0 0.866 0">
                    <joint name="lwristry" axis="0 1 0" range="-180 0"/>
                    <geom name="lwrist" pos="0 -0.02 0" quat="0 0 -1 -1" size="0.025 0.03"/>
                    <body name="lhand" pos="0 -0.08 0">
                      <joint name="lhandrz" range="-45 45"/>
                      <joint name="lhandrx" axis="1 0 0" range="-90 90"/>
                      <geom name="lhand" type="ellipsoid" pos="0 -0.047 0" quat="0 0 -1 -1" size="0.048 0.02 0.06"/>
                      <body name="lfingers" pos="0 -0.08 0">
                        <joint name="lfingersrx" axis="1 0 0" range="0 90"/>
                        <geom name="lfinger0" pos="-0.03 -0.05 0" quat="1 -1 0 0" size="0.01 0.04"/>
                        <geom name="lfinger1" pos="-0.008 -0.06 0" quat="1 -1 0 0" size="0.01 0.04"/>
                        <geom name="lfinger2" pos="0.014 -0.06 0" quat="1 -1 0 0" size="0.009 0.04"/>
                        <geom name="lfinger3" pos="0.032 -0.05 0" quat="1 -1 0 0" size="0.008 0.04"/>
                      </body>
                      <body name="lthumb" pos="-0.02 -0.03 0" quat="0.92388 0 0 -0.382683">
                        <joint name="lthumbrz" range="-45 45"/>
                        <joint name="lthumbrx" axis="1 0 0" range="0 90"/>
                        <geom name="lthumb" pos="0 -0.06 0" quat="0 0 -1 -1" size="0.012 0.04"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>

            <!-- Right arm -->
            <body name="rclavicle" pos="0 0.113945 0.00468037">
              <joint name="rclaviclerz" range="-20 0"/>
              <joint name="rclaviclery" axis="0 1 0" range="-10 20"/>
              <geom name="rclavicle" pos="-0.09 0.05 -0.01" quat="1 0 -1 0.4" size="0.08 0.04"/>
              <body name="rhumerus" childclass="limb" pos="-0.183 0.076 0.01" quat="0.18 0.68 0.68 -0.18">
                <joint name="rhumerusrz" range="-90 90"/>
                <joint name="rhumerusry" axis="0 1 0" range="-90 90"/>
                <joint name="rhumerusrx" axis="1 0 0" range="-60 90"/>
                <geom name="rhumerus" pos="0 -0.138 0" quat="0.61 -0.61 -0.35 -0.35" size="0.035 0.124"/>
                <body name="rradius" pos="0 -0.277 0">
                  <joint name="rradiusrx" axis="1 0 0" range="-10 170"/>
                  <geom name="rradius" pos="0 -0.08 0" quat="0.612 -0.612 -0.35 -0.35" size="0.03 0.06"/>
                  <body name="rwrist" childclass="extremity" pos="0 -0.17 0" quat="-0.5 0 -0.866 0">
                    <joint name="rwristry" axis="0 1 0" range="-180 0"/>
                    <geom name="rwrist" pos="0 -0.02 0" quat="0 0 1 1" size="0.025 0.03"/>
                    <body name="rhand" pos="0 -0.08 0">
                      <joint name="rhandrz" range="-45 45"/>
                      <joint name="rhandrx" axis="1 0 0" range="-90 90"/>
                      <geom name="rhand" type="ellipsoid" pos="0 -0.047 0" quat="0 0 1 1" size="0.048 0.02 0.06"/>
                      <body name="rfingers" pos="0 -0.08 0">
                        <joint name="rfingersrx" axis="1 0 0" range="0 90"/>
                        <geom name="rfinger0" pos="0.03 -0.05 0" quat="1 -1 0 0" size="0.01 0.04"/>
                        <geom name="rfinger1" pos="0.008 -0.06 0" quat="1 -1 0 0" size="0.01 0.04"/>
                        <geom name="rfinger2" pos="-0.014 -0.06 0" quat="1 -1 0 0" size="0.009 0.04"/>
                        <geom name="rfinger3" pos="-0.032 -0.05 0" quat="1 -1 0 0" size="0.008 0.04"/>
                      </body>
                      <body name="rthumb" pos="0.02 -0.03 0" quat="0.92388 0 0 0.382683">
                        <joint name="rthumbrz" range="-45 45"/>
                        <joint name="rthumbrx" axis="1 0 0" range="0 90"/>
                        <geom name="rthumb" pos="0 -0.06 0" quat="0 0 1 1" size="0.012 0.04"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <!-- The neck and the shoulders crowd each other. -->
  <contact>
    <exclude body1="lclavicle" body2="rclavicle"/>
    <exclude body1="lowerneck" body2="lclavicle"/>
    <exclude body1="lowerneck" body2="rclavicle"/>
    <exclude body1="upperneck" body2="lclavicle"/>
    <exclude body1="upperneck" body2="rclavicle"/>
  </contact>

  <!-- In alphabetical order, which is the order of the action vector. -->
  <actuator>
    <motor name="headrx" joint="headrx"/>
    <motor name="headry" joint="headry"/>
    <motor name="headrz" joint="headrz"/>
    <motor name="lclaviclery" joint="lclaviclery"/>
    <motor name="lclaviclerz" joint="lclaviclerz"/>
    <motor name="lfemurrx" joint="lfemurrx" gear="120"/>
    <motor name="lfemurry" joint="lfemurry" gear="40"/>
    <motor name="lfemurrz" joint="lfemurrz" gear="40"/>
    <motor name="lfingersrx" joint="lfingersrx"/>
    <motor name="lfootrx" joint="lfootrx"/>
    <motor name="lfootrz" joint="lfootrz"/>
    <motor name="lhandrx" joint="lhandrx"/>
    <motor name="lhandrz" joint="lhandrz"/>
    <motor name="lhumerusrx" joint="lhumerusrx" gear="40"/>
    <motor name="lhumerusry" joint="lhumerusry" gear="40"/>
    <motor name="lhumerusrz" joint="lhumerusrz" gear="40"/>
    <motor name="lowerbackrx" joint="lowerbackrx" gear="40"/>
    <motor name="lowerbackry" joint="lowerbackry" gear="40"/>
    <motor name="lowerbackrz" joint="lowerbackrz" gear="40"/>
    <motor name="lowerneckrx" joint="lowerneckrx"/>
    <motor name="lowerneckry" joint="lowerneckry"/>
    <motor name="lowerneckrz" joint="lowerneckrz"/>
    <motor name="lradiusrx" joint="lradiusrx" gear="40"/>
    <motor name="lthumbrx" joint="lthumbrx"/>
    <motor name="lthumbrz" joint="lthumbrz"/>
    <motor name="ltibiarx" joint="ltibiarx" gear="80"/>
    <motor name="ltoesrx" joint="ltoesrx"/>
    <motor name="lwristry" joint="lwristry"/>
    <motor name="rclaviclery" joint="rclaviclery"/>
    <motor name="rclaviclerz" joint="rclaviclerz"/>
    <motor name="rfemurrx" joint="rfemurrx" gear="120"/>
    <motor name="rfemurry" joint="rfemurry" gear="40"/>
    <motor name="rfemurrz" joint="rfemurrz" gear="40"/>
    <motor name="rfingersrx" joint="rfingersrx"/>
    <motor name="rfootrx" joint="rfootrx"/>
    <motor name="rfootrz" joint="rfootrz"/>
    <motor name="rhandrx" joint="rhandrx"/>
    <motor name="rhandrz" joint="rhandrz"/>
    <motor name="rhumerusrx" joint="rhumerusrx" gear="40"/>
    <motor name="rhumerusry" joint="rhumerusry" gear="40"/>
    <motor name="rhumerusrz" joint="rhumerusrz" gear="40"/>
    <motor name="rradiusrx" joint="rradiusrx" gear="40"/>
    <motor name="rthumbrx" joint="rthumbrx"/>
    <motor name="rthumbrz" joint="rthumbrz"/>
    <motor name="rtibiarx" joint="rtibiarx" gear="80"/>
    <motor name="rtoesrx" joint="rtoesrx"/>
    <motor name="rwristry" joint="rwristry"/>
    <motor name="thoraxrx" joint="thoraxrx" gear="40"/>
    <motor name="thoraxry" joint="thoraxry" gear="40"/>
    <motor name="thoraxrz" joint="thoraxrz" gear="40"/>
    <motor name="upperbackrx" joint="upperbackrx" gear="40"/>
    <motor name="upperbackry" joint="upperbackry" gear="40"/>
    <motor name="upperbackrz" joint="upperbackrz" gear="40"/>
    <motor name="upperneckrx" joint="upperneckrx"/>
    <motor name="upperneckry" joint="upperneckry"/>
    <motor name="upperneckrz" joint="upperneckrz"/>
  </actuator>

  <sensor>
    <subtreelinvel name="thorax_subtreelinvel" body="thorax"/>
    <velocimeter name="sensor_root_veloc" site="root"/>
    <gyro name="sensor_root_gyro" site="root"/>
    <accelerometer name="sensor_root_accel" site="root"/>
    <touch name="sensor_touch_ltoes" site="ltoes_touch"/>
    <touch name="sensor_touch_rtoes" site="rtoes_touch"/>
    <touch name="sensor_touch_rfoot" site="rfoot_touch"/>
    <touch name="sensor_touch_lfoot" site="lfoot_touch"/>
  </sensor>
</mujoco>
