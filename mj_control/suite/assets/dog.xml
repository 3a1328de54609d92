<!-- A dog with 73 hinges and 38 actuators, drawn with its collision shapes. The ball, target, walls and the two world
     cameras belong to the fetch task; the other tasks delete them. -->
<mujoco model="dog">
  <include file="./common/skybox.xml"/>
  <include file="./common/visual.xml"/>
  <include file="./common/materials.xml"/>

  <option timestep="0.005" noslip_iterations="4"/>
  <size njmax="900" nconmax="300" nkey="1"/>
  <statistic meansize="0.01" extent="1"/>

  <visual>
    <global offwidth="1920" offheight="1080"/>
    <map znear="0.001"/>
    <scale jointlength="8" jointwidth="0.5" framelength="2" framewidth="0.3"/>
  </visual>

  <asset>
    <material name="skin" rgba="0.76 0.5 0.25 1" specular="0.1"/>
    <material name="tennis_ball" rgba="0.8 0.9 0.2 1" specular="0.1"/>
  </asset>

  <default>
    <geom friction="0.9" solref="0.01 1" solimp="0.95 0.99 0.001"/>
    <tendon rgba="0.5 0 0 1"/>
    <!-- Each actuator's force follows its control through a low-pass filter. -->
    <general ctrlrange="-1 1" dyntype="filter" dynprm="0.05"/>

    <default class="wall">
      <geom type="plane" material="decoration"/>
    </default>

    <default class="dog">
      <joint axis="0 1 0" armature="0.0001" solreflimit="0.01 1" solimplimit="0.9 0.99 0.01"/>
      <geom type="capsule" material="skin" condim="1" density="300"/>
      <site group="4"/>

      <!-- The shapes along the spine overlap, so with conaffinity 0 they do not collide with one another. -->
      <default class="trunk">
        <geom conaffinity="0"/>
        <default class="lumbar">
          <joint pos="0.012 0 0.01" stiffness="45" armature="0.01" damping="3" group="3"/>
          <geom type="sphere" pos="0 0 -0.02" size="0.05"/>
          <default class="lumbar_extend">
            <joint range="-24.5 24.5" stiffness="30"/>
          </default>
          <default class="lumbar_bend">
            <joint axis="0 0 1" range="-21 21"/>
          </default>
          <default class="lumbar_twist">
            <joint axis="1 0 0" range="-16.333 16.333"/>
          </default>
        </default>
        <default class="neck">
          <joint stiffness="4" armature="0.01" damping="3" group="3"/>
          <geom type="sphere"/>
          <default class="neck_extend">
            <joint range="-17.5 61.25"/>
          </default>
          <default class="neck_bend">
            <joint range="-35 35"/>
          </default>
          <default class="neck_twist">
            <joint range="-23.333 23.333"/>
          </default>
        </default>
      </default>

      <default class="tail">
        <joint range="-15 15" springdamper="0.001 50" group="3"/>
        <default class="tail_tip">
          <geom rgba="0.33 0.2 0.11 1"/>
        </default>
      </default>

      <default class="head">
        <joint stiffness="2" damping="0.2"/>
        <geom type="box"/>
        <!-- By priority, a bite has the friction of the teeth, not of the ball. Drawn only with group 3 on. -->
        <default class="tooth">
          <geom type="ellipsoid" condim="6" priority="2" friction="0.5 0.01 0.01" rgba="0.95 0.93 0.85 1" group="3"/>
        </default>
      </default>

      <default class="hip">
        <joint stiffness="5" armature="0.01" damping="0.5"/>
      </default>
      <default class="scapula">
        <joint stiffness="10" damping="1.5"/>
      </default>
      <default class="shoulder">
        <joint stiffness="5" damping="1"/>
      </default>
      <default class="paw">
        <joint damping="0.02"/>
        <geom euler="90 0 0" solimp="0.9 0.95 0.001" rgba="0.33 0.2 0.11 1"/>
        <site type="box"/>
      </default>
      <!-- A small welded link that carries a leg's force sensor. -->
      <default class="anchor">
        <geom type="box" size="0.005 0.005 0.005" contype="0" conaffinity="0"/>
      </default>

      <!-- For looks only: these have no mass and touch nothing. -->
      <default class="coat">
        <geom contype="0" conaffinity="0" mass="0"/>
        <default class="dark_coat">
          <geom type="ellipsoid" rgba="0.33 0.2 0.11 1"/>
        </default>
        <default class="black">
          <geom type="ellipsoid" rgba="0.05 0.04 0.04 1"/>
        </default>
      </default>
    </default>
  </default>

  <worldbody>
    <camera name="ball" mode="targetbodycom" target="ball" pos="0.5 0.5 0.9"/>
    <camera name="head" mode="targetbodycom" target="skull" pos="-0.5 -0.5 0.9"/>
    <geom name="floor" type="plane" size="10 10 0.1" material="grid"/>
    <geom name="target" type="cylinder" size="0.1 0.004" friction="0.5 0.01 0.01" material="target" condim="6"
          priority="2"/>
    <geom name="wall_px" class="wall" pos="-10.7 0 0.7" zaxis="1 0 1" size="1 10 0.5"/>
    <geom name="wall_py" class="wall" pos="0 -10.7 0.7" zaxis="0 1 1" size="10 1 0.5"/>
    <geom name="wall_nx" class="wall" pos="10.7 0 0.7" zaxis="-1 0 1" size="1 10 0.5"/>
    <geom name="wall_ny" class="wall" pos="0 10.7 0.7" zaxis="0 -1 1" size="10 1 0.5"/>

    <!-- Inertias are explicit because they count the bones, which have no geoms here. The geoms' densities matter
         only when sizes are changed, and even then not in the torso, the skull or the jaw. -->
    <body name="torso" childclass="dog" pos="0.040403 0 0.41522">
      <inertial mass="2.6757659178332736" pos="-1.5426e-07 0 2.4738e-07"
                quat="0.45516936012336334 0.5411292392810502 0.5411292392810502 0.45516936012336334"
                diaginertia="0.026026 0.023326 0.011595"/>
      <freejoint name="root"/>
      <geom name="collision_torso" class="trunk" type="ellipsoid" euler="0 10 0" size="0.2 0.09 0.11" density="200"/>
      <geom name="withers" class="coat" type="ellipsoid" pos="0.05 0 0.05" size="0.17 0.07 0.085"/>
      <camera name="y-axis" mode="trackcom" pos="0 -1.5 0.8" xyaxes="1 0 0 0 0.6 1"/>
      <camera name="x-axis" mode="trackcom" pos="2 0 0.5" xyaxes="0 1 0 -0.3 0 1"/>
      <light name="light" mode="trackcom" pos="0 0 3"/>

      <!-- Lumbar spine -->
      <body name="L_1" childclass="lumbar" pos="-0.1235 0 0.09287">
        <inertial mass="0.16934158036957053" pos="3.939961673095178e-09 1.1739645041912542e-10 -0.018551757579928295"
                  quat="0.707111038617478 0.003702597024109605 0.0037030272702398013 0.7070831333228261"
                  diaginertia="0.00016280910250049201 0.0001627812799221255 0.00015805562621930297"/>
        <joint name="L_1_extend" class="lumbar_extend"/>
        <joint name="L_1_bend" class="lumbar_bend"/>
        <geom name="L_1_collision"/>
        <body name="L_2" pos="-0.023024 0 0.00096026">
          <inertial mass="0.16954556927292408" pos="1.3514128311893433e-07 -3.9918148109353904e-11 -0.01852941728517009"
                    quat="0.70715468760995 0.004234881575529796 0.004235810965688184 0.707033500956482"
                    diaginertia="0.0001629304937592717 0.000162923892360773 0.00015811238663922256"/>
          <joint name="L_2_twist" class="lumbar_twist"/>
          <geom name="L_2_collision"/>
          <body name="L_3" pos="-0.0233 0 0.00039242">
            <inertial mass="0.16981270195851367"
                      pos="1.4498136069046815e-07 -2.0228643748523804e-10 -0.018500085733431697"
                      quat="0.9999974002549107 -6.38102396672061e-08 0.0022802105770069856 1.1096873766201128e-05"
                      diaginertia="0.0001631540792763927 0.0001631015779258958 0.0001581739486082529"/>
            <joint name="L_3_extend" class="lumbar_extend"/>
            <joint name="L_3_bend" class="lumbar_bend"/>
            <geom name="L_3_collision"/>
            <geom name="belly" class="coat" type="ellipsoid" pos="0 0 -0.045" size="0.16 0.068 0.076"/>
            <body name="L_4" pos="-0.024246 0 -0.00041778">
              <inertial mass="0.17105759407286233"
                        pos="-3.424200313596855e-07 -4.6327068901405496e-10 -0.018366060414586816"
                        quat="0.9999891409195079 -6.363283007695733e-08 -0.004660249175826264 1.0985445283897307e-05"
                        diaginertia="0.0001638557609285664 0.00016379431930581569 0.0001585201719141943"/>
              <joint name="L_4_twist" class="lumbar_twist"/>
              <geom name="L_4_collision"/>
              <body name="L_5" pos="-0.024458 0 -0.00014988">
                <inertial mass="0.1709086454571677"
                          pos="-1.7014528812501466e-07 -1.2675630845302486e-09 -0.018382053206141512"
                          quat="0.9998867271615687 3.7895156152500705e-07 -0.015051008135842916 2.799396852990084e-07"
                          diaginertia="0.00016399561479267505 0.00016377786927536416 0.00015858432286329125"/>
                <joint name="L_5_extend" class="lumbar_extend"/>
                <joint name="L_5_bend" class="lumbar_bend"/>
                <geom name="L_5_collision"/>
                <body name="L_6" pos="-0.023445 0 0.00066898">
                  <inertial mass="0.1709561404932025"
                            pos="2.441984954417175e-07 -1.4240352059476663e-09 -0.018376218758054324"
                            quat="0.9998617442092429 4.2674324734377493e-07
                                  -0.016628062622109464 3.2250353662915865e-07"
                            diaginertia="0.00016401927263038287 0.00016378229783243058 0.00015860659419601546"/>
                  <joint name="L_6_twist" class="lumbar_twist"/>
                  <geom name="L_6_collision"/>
                  <body name="L_7" pos="-0.026399 0 0.0014219">
                    <inertial mass="0.17316967888976986"
                              pos="4.0298195371215424e-07 -1.8426302145802841e-09 -0.01814201370111625"
                              quat="0.9998094750889919 5.068629904865784e-07
                                    -0.019519567661588934 5.675995448969216e-07"
                              diaginertia="0.00016493885500187873 0.00016473515716437207 0.00015915109817302376"/>
                    <joint name="L_7_extend" class="lumbar_extend"/>
                    <joint name="L_7_bend" class="lumbar_bend"/>
                    <geom name="L_7_collision"/>

                    <body name="pelvis" childclass="dog" pos="-0.080217 0 -0.034801">
                      <inertial mass="1.1553418154624655"
                                pos="0.008503582633938519 -1.0427252337858697e-08 -0.005507541821947442"
                                quat="1.533868996816956e-07 0.5563149694890683 6.120224588235246e-08 0.8309715125817216"
                                diaginertia="0.0035593208381718274 0.0031411674708173337 0.0015244920729211712"/>
                      <geom name="collision_pelvis_L" class="trunk" pos="0.01 0.02 -0.01" euler="0 70 0"
                            size="0.05 0.05"/>
                      <geom name="collision_pelvis_R" class="trunk" pos="0.01 -0.02 -0.01" euler="0 70 0"
                            size="0.05 0.05"/>

                      <!-- Left hind leg -->
                      <body name="upper_leg_L" pos="-0.018108 0.047237 -0.012597">
                        <inertial mass="0.6559920686856067"
                                  pos="-0.016011216036232588 0.014762512738807732 -0.07381274938599021"
                                  quat="0.5368794593401791 0.12997720574929927 -0.032193057698722286 0.8329645725720927"
                                  diaginertia="0.002550723688704985 0.002398242239402165 0.0005778445633799143"/>
                        <joint name="hip_L_supinate" class="hip" axis="0 0 1" range="-20 20"/>
                        <joint name="hip_L_abduct" class="hip" axis="1 0 0" range="-30 90"/>
                        <joint name="hip_L_extend" class="hip" range="-130 60"/>
                        <geom name="upper_leg_L0_collision" pos="-0.01 0.02 -0.08" euler="10 20 0" size="0.04 0.08"/>
                        <geom name="upper_leg_L1_collision" pos="-0.03 0 -0.05" euler="10 5 0" size="0.04 0.04"/>
                        <body name="lower_leg_L" pos="-0.023037 0.0311 -0.16702">
                          <inertial mass="0.20676150764834839"
                                    pos="-0.08233030249643492 4.6848870300703834e-05 -0.05933809007605691"
                                    quat="0.8027488954735371 0.1850450463810624 0.42145482220884034 0.3791152522159521"
                                    diaginertia="0.0009091512670336191 0.0009056766511965368 3.405280216203424e-05"/>
                          <joint name="knee_L" axis="0 -1 0" range="-120 10" stiffness="0.1" damping="0.5"/>
                          <geom name="lower_leg_L_collision" pos="-0.09513 -1.1454e-05 -0.068643"
                                quat="0.80051 0.18703 0.42091 0.38345" size="0.02 0.1"/>
                          <geom name="calf_L" class="coat" fromto="0 0 0 -0.08 0 -0.055" size="0.028"/>
                          <body name="foot_L" pos="-0.17914 -0.0056423 -0.13824">
                            <inertial mass="0.08545298261343764"
                                      pos="-0.01140092842742635 0.003990654768267824 -0.043998067858478804"
                                      quat="0.966082987993 0.006912502594495012
                                            -0.0006163974329111751 0.25813852419312194"
                                      diaginertia="0.00016883045555562176 0.00016631748820256158 9.35756606784653e-06"/>
                            <joint name="ankle_L" range="-100 20" stiffness="0.1" damping="0.3"/>
                            <geom name="foot_L_collision" pos="-0.01 0.005 -0.05" size="0.015 0.07"/>
                            <geom name="hock_L" class="coat" type="sphere" size="0.021"/>
                            <body name="foot_anchor_L" pos="-0.015043 0.0081311 -0.11993">
                              <inertial mass="0.00030000000000000003" pos="0 0 0"
                                        diaginertia="5.000000000000001e-09 5.000000000000001e-09
                                                     5.000000000000001e-09"/>
                              <geom name="foot_anchor_L" class="anchor"/>
                              <site name="foot_anchor_L"/>
                              <body name="toe_L" childclass="paw">
                                <inertial mass="0.032107901969740504"
                                          pos="0.024543844892396346 -0.00046926779417958634 -0.019860010947774533"
                                          quat="0.2705014334890732 0.7995229721456762
                                                -0.12082480665433187 0.5224876626186001"
                                          diaginertia="1.3218847314395718e-05 9.38292550125592e-06
                                                       8.630829096668831e-06"/>
                                <joint name="toe_L" range="-15 70" stiffness="2"/>
                                <geom name="toe_L0_collision" pos="0.015 0 -0.02" size="0.018 0.012"/>
                                <geom name="toe_L1_collision" pos="0.035 0 -0.028" size="0.01 0.015"/>
                                <geom name="toe_L2_collision" pos="0.045 0 -0.03" size="0.008 0.01"/>
                                <site name="sole_L" pos="0.026 0 -0.033" size="0.025 0.03 0.008"/>
                              </body>
                            </body>
                          </body>
                        </body>
                      </body>

                      <!-- Right hind leg -->
                      <body name="upper_leg_R" pos="-0.018108 -0.047237 -0.012597">
                        <inertial mass="0.6559920669804127"
                                  pos="-0.016011215985486254 -0.014762524812579883 -0.07381274918172333"
                                  quat="0.8329647166754088 -0.03219313493562851 0.12997721543634405 0.5368792287882709"
                                  diaginertia="0.0025507238232321014 0.002398242304460454 0.0005778446517892381"/>
                        <joint name="hip_R_supinate" class="hip" axis="0 0 -1" range="-20 20"/>
                        <joint name="hip_R_abduct" class="hip" axis="-1 0 0" range="-30 90"/>
                        <joint name="hip_R_extend" class="hip" range="-130 60"/>
                        <geom name="upper_leg_R0_collision" pos="-0.01 -0.02 -0.08" euler="-10 20 0" size="0.04 0.08"/>
                        <geom name="upper_leg_R1_collision" pos="-0.03 0 -0.05" euler="-10 5 0" size="0.04 0.04"/>
                        <body name="lower_leg_R" pos="-0.023037 -0.0311 -0.16702">
                          <inertial mass="0.20676150522599818"
                                    pos="-0.08233030314133205 -4.6930737546090654e-05 -0.05933809088434708"
                                    quat="0.37911514596171036 0.421454823995427 0.18504504545375478 0.8027489449301297"
                                    diaginertia="0.0009091512412581454 0.0009056766244200452 3.405280275451365e-05"/>
                          <joint name="knee_R" axis="0 -1 0" range="-120 10" stiffness="0.1" damping="0.5"/>
                          <geom name="lower_leg_R_collision" pos="-0.09513 1.136e-05 -0.068643"
                                quat="0.38345 0.42091 0.18703 0.80051" size="0.02 0.1"/>
                          <geom name="calf_R" class="coat" fromto="0 0 0 -0.08 0 -0.055" size="0.028"/>
                          <body name="foot_R" pos="-0.17914 0.0056423 -0.13824">
                            <inertial mass="0.08545297520636726"
                                      pos="-0.011400928453154671 -0.003990710117513992 -0.04399806608563136"
                                      quat="0.9660827097080009 -0.006912453698612701
                                            -0.0006163928961815589 -0.25813956699217716"
                                      diaginertia="0.00016883044243481344 0.0001663174714149126 9.357558362077518e-06"/>
                            <joint name="ankle_R" range="-100 20" stiffness="0.1" damping="0.3"/>
                            <geom name="foot_R_collision" pos="-0.01 -0.005 -0.05" size="0.015 0.07"/>
                            <geom name="hock_R" class="coat" type="sphere" size="0.021"/>
                            <body name="foot_anchor_R" pos="-0.015043 -0.0081311 -0.11993">
                              <inertial mass="0.00030000000000000003" pos="0 0 0"
                                        diaginertia="5.000000000000001e-09 5.000000000000001e-09
                                                     5.000000000000001e-09"/>
                              <geom name="foot_anchor_R" class="anchor"/>
                              <site name="foot_anchor_R"/>
                              <body name="toe_R" childclass="paw">
                                <inertial mass="0.032107901691960164"
                                          pos="0.024543845011702935 0.0004692355365163717 -0.0198600110885127"
                                          quat="-0.27049978500977295 0.7995234943367384
                                                0.12082467120037615 0.5224877483181436"
                                          diaginertia="1.3218844154877379e-05 9.382923198262889e-06
                                                       8.630830547649329e-06"/>
                                <joint name="toe_R" range="-15 70" stiffness="2"/>
                                <geom name="toe_R0_collision" pos="0.015 0 -0.02" size="0.018 0.012"/>
                                <geom name="toe_R1_collision" pos="0.035 0 -0.028" size="0.01 0.015"/>
                                <geom name="toe_R2_collision" pos="0.045 0 -0.03" size="0.008 0.01"/>
                                <site name="sole_R" pos="0.026 0 -0.033" size="0.025 0.03 0.008"/>
                              </body>
                            </body>
                          </body>
                        </body>
                      </body>

                      <!-- Tail: each of the 21 vertebrae is a child of the one before, though not indented. -->
                      <body name="Ca_1" childclass="tail" pos="0.0082462 0 0.04354">
                        <inertial mass="0.007790614637162324"
                                  pos="3.579181015914202e-06 -7.755014934156968e-09 -3.886041225432619e-06"
                                  quat="3.582911745070305e-12 0.4195995315365335
                                        1.6375512057464903e-12 0.9077093329553937"
                                  diaginertia="7.953164186989708e-07 7.878667479408187e-07 5.133622702098705e-07"/>
                        <joint name="Ca_1_extend" pos="0.011214 0 -0.0020078"/>
                        <geom name="Ca_1_collision" pos="3.5794e-06 0 -3.8864e-06" quat="0 0.4196 0 0.90771"
                              size="0.013645 0.0064555 0.011392"/>
                      <body name="Ca_2" pos="-0.01491 0 4.6796e-05">
                        <inertial mass="0.006779977515463827"
                                  pos="3.1787446842460318e-06 -7.833886099792061e-09 2.9098821637999867e-06"
                                  quat="4.356903726687733e-12 0.5116399999348116
                                        2.5945356973977596e-12 0.8591999246198234"
                                  diaginertia="7.482997515438118e-07 7.439732277135916e-07 3.7523383056912e-07"/>
                        <joint name="Ca_2_bend" pos="0.011646 0 -3.6552e-05" axis="-0.0031385 0 -1"/>
                        <geom name="Ca_2_collision" pos="3.1789e-06 0 2.9096e-06" quat="0 0.51164 0 0.8592"
                              size="0.012209 0.0092225 0.011646"/>
                      <body name="Ca_3" pos="-0.01408 0 -0.0010873">
                        <inertial mass="0.006013906429494218"
                                  pos="2.8068277389690404e-06 -7.345713093283143e-09 -4.388484175062425e-06"
                                  quat="1.9392722983013755e-09 0.44900876891423547
                                        -3.852913543767045e-09 0.8935273501343576"
                                  diaginertia="7.318266870649175e-07 7.282117123526996e-07 2.898027133744768e-07"/>
                        <joint name="Ca_3_extend" pos="0.01091 0 0.00084249"/>
                        <geom name="Ca_3_collision" pos="2.8069e-06 0 -4.389e-06" quat="0 0.44901 0 0.89353"
                              size="0.011207 0.011436 0.010942"/>
                      <body name="Ca_4" pos="-0.012508 0 -0.002837">
                        <inertial mass="0.004242581858782669"
                                  pos="4.8867907236390346e-06 -1.0477830281886889e-08 -1.4063763526127203e-06"
                                  quat="3.826103445181417e-08 0.39440798462579135
                                        -8.903781145708223e-08 0.9189354393336979"
                                  diaginertia="4.426908332809766e-07 4.394870747868658e-07 1.3907382994452666e-07"/>
                        <joint name="Ca_4_bend" pos="0.010088 0 0.0022882" axis="0.2212 0 -0.97523"/>
                        <geom name="Ca_4_collision" pos="4.8867e-06 0 -1.4063e-06" quat="0 0.39441 0 0.91894"
                              size="0.0092021 0.012461 0.010344"/>
                      <body name="Ca_5" pos="-0.013783 -1.652e-06 -0.0065348">
                        <inertial mass="0.0029494569145764133"
                                  pos="1.929419019895766e-06 1.5368429099549774e-10 3.833222586351743e-06"
                                  quat="0.007305803401861655 0.5096477052718206 0.005024604621553408 0.8603374890682274"
                                  diaginertia="2.4849092760462027e-07 2.4700628175318693e-07 6.188911116184246e-08"/>
                        <joint name="Ca_5_extend" pos="0.010037 1.203e-06 0.0047586"/>
                        <geom name="Ca_5_collision" pos="1.9298e-06 0 3.8335e-06"
                              quat="0.0073058 0.50965 0.0050246 0.86034" size="0.007544 0.012356 0.011108"/>
                      <body name="Ca_6" pos="-0.016384 -1.0009e-05 -0.0098338">
                        <inertial mass="0.0028959301556064215"
                                  pos="-1.8307580725990785e-06 5.90866833950498e-11 1.975043219718783e-09"
                                  quat="-0.014581007831155457 0.4736903415487745
                                        -0.007546987763516366 0.8805384134208656"
                                  diaginertia="2.3086093784238067e-07 2.2976332411300616e-07 5.543741428936006e-08"/>
                        <joint name="Ca_6_bend" pos="0.0082633 5.0481e-06 0.0049597" axis="0.51463 0 -0.85741"/>
                        <geom name="Ca_6_collision" pos="-1.8304e-06 0 0" quat="-0.014581 0.47369 -0.007547 0.88054"
                              size="0.0073248 0.012258 0.0096375"/>
                      <body name="Ca_7" pos="-0.016206 1.4193e-05 -0.011471">
                        <inertial mass="0.002639396751722122"
                                  pos="1.9004449749050174e-06 -8.156910525729911e-11 -8.769060059635149e-07"
                                  quat="0.6232083449232366 0.3295200903824188 0.3258100399952839 0.6299807034272374"
                                  diaginertia="1.9535158652666496e-07 1.9510634770242202e-07 4.859745269100285e-08"/>
                        <joint name="Ca_7_extend" pos="0.0081104 -7.103e-06 0.0057407"/>
                        <geom name="Ca_7_collision" pos="1.9008e-06 0 -8.7709e-07"
                              quat="0.62321 0.32952 0.32581 0.62998" size="0.0072624 0.011349 0.0099365"/>
                      <body name="Ca_8" pos="-0.018452 0.00021258 -0.013121">
                        <inertial mass="0.0014715717163338545"
                                  pos="-3.596803615850602e-07 -1.7760347118577093e-09 -1.575090396073901e-06"
                                  quat="-0.22402568569982811 0.40034190220598065
                                        -0.10175675077902427 0.8827142330084627"
                                  diaginertia="8.417860085528893e-08 8.413912547168982e-08 1.3834445505870092e-08"/>
                        <joint name="Ca_8_bend" pos="0.0089967 -0.00010365 0.0063975" axis="0.57949 0 -0.81493"/>
                        <geom name="Ca_8_collision" pos="-3.6054e-07 0 -1.5754e-06"
                              quat="-0.22403 0.40034 -0.10176 0.88271" size="0.0052297 0.010249 0.01104"/>
                      <body name="Ca_9" pos="-0.019834 -1.086e-05 -0.017678">
                        <inertial mass="0.0018738900745092501"
                                  pos="-4.846791492833729e-06 -1.493162323952765e-09 -1.456690992157436e-08"
                                  quat="0.7194038466081019 0.24020814262045515 0.2979511263361582 0.5796406473146232"
                                  diaginertia="1.4168331548865703e-07 1.4164356435239975e-07 2.166958368783209e-08"/>
                        <joint name="Ca_9_extend" pos="0.0090216 4.9397e-06 0.008041"/>
                        <geom name="Ca_9_collision" pos="-4.8466e-06 0 0" quat="0.7194 0.24021 0.29795 0.57964"
                              size="0.005861 0.01177 0.012085"/>
                      <body name="Ca_10" pos="-0.023389 1.1411e-05 -0.022029">
                        <inertial mass="0.002571613906234155"
                                  pos="-3.8012819532347166e-06 -1.150274613279024e-09 8.016382237783403e-07"
                                  quat="-0.055024053132722794 0.3971590207833654
                                        -0.023433799475541722 0.9157990624746184"
                                  diaginertia="3.0170738984824063e-07 3.015186849307899e-07 3.107035338486051e-08"/>
                        <joint name="Ca_10_bend" pos="0.012071 -5.8892e-06 0.011369" axis="0.68563 0 -0.72795"/>
                        <geom name="Ca_10_collision" pos="-3.8011e-06 0 8.0203e-07"
                              quat="-0.055024 0.39716 -0.023434 0.9158" size="0.0060592 0.014866 0.016582"/>
                      <body name="Ca_11" pos="-0.024196 -5.3444e-06 -0.022377">
                        <inertial mass="0.002317407242356074"
                                  pos="-4.30873592672975e-08 1.5522511552393714e-09 3.629463719635468e-06"
                                  quat="-0.0442390652504695 0.41597036427040085 -0.020132137670572148 0.908078332627385"
                                  diaginertia="2.650492820770136e-07 2.6468296677306407e-07 2.566719548686949e-08"/>
                        <joint name="Ca_11_extend" pos="0.011106 2.453e-06 0.010271"/>
                        <geom name="Ca_11_collision" pos="0 0 3.6296e-06" quat="-0.044239 0.41597 -0.020132 0.90808"
                              size="0.0056974 0.016024 0.015127"/>
                      <body name="Ca_12" pos="-0.024081 -5.5423e-05 -0.019678">
                        <inertial mass="0.001958394206104486"
                                  pos="-1.115715288097425e-06 1.1646572854014457e-10 -4.209903380792648e-06"
                                  quat="-0.06717551763564872 0.43231873979960866
                                        -0.03221918985490502 0.8986377918013235"
                                  diaginertia="2.1802346443045966e-07 2.1788017255021506e-07 1.86738083372776e-08"/>
                        <joint name="Ca_12_bend" pos="0.011708 2.6945e-05 0.0095669" axis="0.63276 0 -0.77434"/>
                        <geom name="Ca_12_collision" pos="-1.1154e-06 0 -4.2092e-06"
                              quat="-0.067175 0.43232 -0.032219 0.89864" size="0.0052969 0.01585 0.015119"/>
                      <body name="Ca_13" pos="-0.02323 -1.2027e-05 -0.017776">
                        <inertial mass="0.00142571079898509"
                                  pos="-1.5794406452624619e-06 1.4239469936009346e-09 -1.0868886347399666e-08"
                                  quat="0.6568121842983756 0.30100263696222945 0.32349055610073635 0.6110229350954182"
                                  diaginertia="1.2833407567612242e-07 1.2829464823050545e-07 1.2309176322638371e-08"/>
                        <joint name="Ca_13_extend" pos="0.010237 5.3e-06 0.0078334"/>
                        <geom name="Ca_13_collision" pos="-1.5794e-06 0 0" quat="0.65681 0.301 0.32349 0.61102"
                              size="0.0050115 0.014033 0.01289"/>
                      <body name="Ca_14" pos="-0.023245 -9.0352e-05 -0.018326">
                        <inertial mass="0.0016898815939799185"
                                  pos="3.905997375389659e-06 -1.498107893927353e-10 3.611990250336105e-06"
                                  quat="0.6807262251266901 0.295641662879074 0.3440969211795594 0.5751566068729579"
                                  diaginertia="1.623934588829604e-07 1.6231600258028694e-07 1.3111930220383192e-08"/>
                        <joint name="Ca_14_bend" pos="0.012094 4.7007e-05 0.0095343" axis="0.61911 0 -0.78529"/>
                        <geom name="Ca_14_collision" pos="3.9059e-06 0 3.612e-06" quat="0.68073 0.29564 0.3441 0.57516"
                              size="0.0048495 0.014433 0.0154"/>
                      <body name="Ca_15" pos="-0.024641 5.041e-05 -0.014254">
                        <inertial mass="0.0010140152556605627"
                                  pos="3.371325259628741e-06 5.406413482994763e-10 -4.442667559864315e-07"
                                  quat="-0.08361280816579225 0.558130991567591 -0.05981596095380881 0.8233594266039495"
                                  diaginertia="7.229715573918862e-08 7.226762570349408e-08 5.830707070152308e-09"/>
                        <joint name="Ca_15_extend" pos="0.010103 -2.0668e-05 0.005844"/>
                        <geom name="Ca_15_collision" pos="3.3718e-06 0 -4.4389e-07"
                              quat="-0.083613 0.55813 -0.059816 0.82336" size="0.0040575 0.013822 0.011671"/>
                      <body name="Ca_16" pos="-0.023338 -3.1369e-05 -0.0085014">
                        <inertial mass="0.000838469461899516"
                                  pos="-4.248979930431488e-06 9.358373746610465e-11 -1.8936379462353659e-06"
                                  quat="-0.08501551978979988 0.5885969931236221 -0.06581660796834876 0.801245352683088"
                                  diaginertia="6.831795744512809e-08 6.828691713733236e-08 4.2553875045985e-09"/>
                        <joint name="Ca_16_bend" pos="0.011122 1.4949e-05 0.0040515" axis="0.34227 0 -0.9396"/>
                        <geom name="Ca_16_collision" pos="-4.2489e-06 0 -1.8936e-06"
                              quat="-0.085016 0.5886 -0.065817 0.80125" size="0.0037779 0.014767 0.011837"/>
                      <body name="Ca_17" pos="-0.024444 -1.4083e-05 -0.0053673">
                        <inertial mass="0.0011797479264167203"
                                  pos="1.5131243824758433e-06 2.837857616905575e-10 8.412050350367126e-07"
                                  quat="-0.10460007548684808 0.6553428366186461 -0.0950412618910248 0.7419917447242512"
                                  diaginertia="1.1935823398919141e-07 1.1931581980855088e-07 7.156760364818458e-09"/>
                        <joint name="Ca_17_extend" pos="0.012585 7.2505e-06 0.0027633"/>
                        <geom name="Ca_17_collision" pos="1.5136e-06 0 8.4095e-07"
                              quat="-0.1046 0.65534 -0.095041 0.74199" size="0.0041188 0.01702 0.012885"/>
                      <body name="Ca_18" childclass="tail_tip" pos="-0.02601 1.3546e-05 -0.0022059">
                        <inertial mass="0.001138392775969204"
                                  pos="1.2306224602030756e-06 3.394558595266589e-11 4.981334248299326e-06"
                                  quat="0.5132440406506972 0.4881292932963194 0.48602329586795134 0.5119489267849265"
                                  diaginertia="1.1050104333080605e-07 1.1041045765084188e-07 6.747058549683564e-09"/>
                        <joint name="Ca_18_bend" pos="0.013759 -7.1658e-06 0.0011669" axis="0.084506 0 -0.99642"/>
                        <geom name="Ca_18_collision" pos="1.2295e-06 0 4.9815e-06" quat="0.51343 0.48795 0.4862 0.51176"
                              size="0.0041192 0.016385 0.013809"/>
                      <body name="Ca_19" pos="-0.026655 3.2028e-05 0.00068575">
                        <inertial mass="0.000846128171269107"
                                  pos="-3.6363450982517845e-06 1.8033791604156595e-09 7.32163227639228e-07"
                                  quat="-0.06402502767916768 0.7510476008662942 -0.07658014444413763 0.6526590063276418"
                                  diaginertia="8.096218357014429e-08 8.092830354489577e-08 3.918707139933513e-09"/>
                        <joint name="Ca_19_extend" pos="0.013735 -1.6504e-05 -0.00035336"/>
                        <geom name="Ca_19_collision" pos="-3.6363e-06 0 7.3241e-07"
                              quat="-0.064025 0.75105 -0.07658 0.65266" size="0.0036068 0.016752 0.01374"/>
                      <body name="Ca_20" pos="-0.026838 -6.5667e-05 0.0040269">
                        <inertial mass="0.0004923675968507903"
                                  pos="-1.9503416231094977e-06 2.6536748869079604e-10 -2.414945633925175e-06"
                                  quat="-0.08266045210859557 0.7589772441979947 -0.0985250430703834 0.6382895959788186"
                                  diaginertia="3.540603115838676e-08 3.538139326998931e-08 1.348383175639889e-09"/>
                        <joint name="Ca_20_bend" pos="0.012076 2.9547e-05 -0.0018119" axis="-0.14838 0 -0.98893"/>
                        <geom name="Ca_20_collision" pos="-1.9507e-06 0 -2.415e-06"
                              quat="-0.082662 0.75899 -0.098524 0.63828" size="0.0027962 0.01437 0.012211"/>
                      <body name="Ca_21" pos="-0.020294 4.4629e-05 0.0048627">
                        <inertial mass="0.00029124278085185327"
                                  pos="3.744442612314297e-06 -1.304814168002556e-10 2.826547327160604e-07"
                                  quat="-0.017539868115176438 0.8022690749407013
                                        -0.023582654843278927 0.5962386626266709"
                                  diaginertia="1.816820232386926e-08 1.8149382189361973e-08 5.969351544087118e-10"/>
                        <joint name="Ca_21_extend" pos="0.010185 -2.2399e-05 -0.0024405"/>
                        <geom name="Ca_21_collision" pos="3.7435e-06 0 2.826e-07"
                              quat="-0.017531 0.80227 -0.023589 0.59624" size="0.0023331 0.014653 0.010474"/>
                        <site name="tail_tip" size="0.005"/>
                      </body></body></body></body></body></body></body>
                      </body></body></body></body></body></body></body>
                      </body></body></body></body></body></body></body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>

      <!-- Neck -->
      <body name="C_7" childclass="neck" pos="0.1433 0 0.0869">
        <inertial mass="0.43381584111654065" pos="-1.7347094434164336e-08 1.0336659114684107e-10 2.645155129807163e-09"
                  quat="0.9765266761750729 -4.818083492816235e-10 -0.21539649653247414 8.872083010102473e-10"
                  diaginertia="0.000845149268312954 0.0008450970405480047 0.0008449767895681832"/>
        <joint name="C_7_extend" class="neck_extend" pos="-0.015711 0 -0.0016227"/>
        <joint name="C_7_bend" class="neck_bend" pos="-0.015711 0 -0.0016227" axis="-0.10274 0 0.99471"/>
        <geom name="C_7_R_collision" size="0.07"/>
        <body name="C_6" pos="0.018193 0 0.0093423">
          <inertial mass="0.3349717126812431" pos="-1.714720648378679e-10 2.9244155086848205e-10 4.529570750702166e-08"
                    quat="0.9751066307294729 -3.1889192365419143e-10 -0.22173646228668725 -4.4463543028102716e-10"
                    diaginertia="0.0005406902921345763 0.0005405346494728945 0.0005402443021637564"/>
          <joint name="C_6_twist" class="neck_twist" pos="-0.013896 0 -0.0071356" axis="0.88957 0 0.4568"/>
          <geom name="C_6_R_collision" size="0.064"/>
          <body name="C_5" pos="0.013355 0 0.025525">
            <inertial mass="0.2517241492936801"
                      pos="1.1666952453842028e-07 4.875120867286399e-10 -5.452728209417385e-08"
                      quat="0.683463884822316 -0.1813203833311927 -0.1813203692016757 0.6834639423150184"
                      diaginertia="0.00033092896119020954 0.00033092487739823996 0.00033061367874501055"/>
            <joint name="C_5_extend" class="neck_extend" pos="-0.0074555 0 -0.01425"/>
            <joint name="C_5_bend" class="neck_bend" pos="-0.0074555 0 -0.01425" axis="-0.88605 0 0.46359"/>
            <geom name="C_5_R_collision" size="0.058"/>
            <body name="C_4" pos="0.010919 0 0.034482">
              <inertial mass="0.18541055898409603"
                        pos="1.7996983387848182e-07 9.30290687638695e-10 1.4206151753579532e-09"
                        quat="0.7067175696181882 -0.02345796038864526 -0.02345796039673522 0.7067175708735367"
                        diaginertia="0.00019283734172652063 0.0001924832526337221 0.00019231454997956212"/>
              <joint name="C_4_twist" class="neck_twist" pos="-0.0050618 0 -0.015985" axis="0.30188 0 0.95334"/>
              <geom name="C_4_R_collision" size="0.052"/>
              <body name="C_3" pos="0.0062566 0 0.036103">
                <inertial mass="0.14680851744209733"
                          pos="7.145048379818847e-08 3.3800606586492038e-09 4.625297173434449e-07"
                          quat="0.6750726201275835 -0.21042090319024964 -0.2104209019622782 0.6750726220726638"
                          diaginertia="0.00010729921933680815 0.00010704563970869051 0.00010629536606613507"/>
                <joint name="C_3_extend" class="neck_extend" pos="-0.0028252 0 -0.016302"/>
                <joint name="C_3_bend" class="neck_bend" pos="-0.0028252 0 -0.016302" axis="-0.98531 0 0.17075"/>
                <geom name="C_3_R_collision" size="0.046"/>
                <body name="C_2" pos="0.0075908 0 0.036994">
                  <inertial mass="0.1166371611686301"
                            pos="3.713913884245632e-07 6.5037747391627975e-09 -1.0952400401354034e-06"
                            quat="0.6522043548280183 0.2731839661589742 0.27318396590161687 0.6522043552072371"
                            diaginertia="6.380055604470058e-05 6.103956233638261e-05 5.719816723120657e-05"/>
                  <joint name="C_2_twist" class="neck_twist" pos="-0.0048286 0 -0.023533" axis="0.201 0 0.97959"/>
                  <geom name="C_2_R_collision" size="0.04"/>
                  <body name="C_1" pos="0.023095 0 0.032123">
                    <inertial mass="0.0886171968811578"
                              pos="-1.7918285893013207e-06 3.3715176532579084e-08 -9.526184491930254e-08"
                              quat="0.999557967489193 -1.8488478401572893e-05
                                    0.02972993923450906 -4.022903274618265e-07"
                              diaginertia="3.697124819147151e-05 3.150839419837568e-05 3.0323080677776465e-05"/>
                    <joint name="C_1_extend" class="neck_extend" pos="-0.011471 0 -0.015955"/>
                    <joint name="C_1_bend" class="neck_bend" pos="-0.011471 0 -0.015955" axis="-0.81194 0 0.58375"/>
                    <geom name="C_1_R_collision" size="0.034"/>
                    <geom name="throat" class="coat" fromto="-0.01 0 -0.01 0.04 0 0.015" size="0.036"/>

                    <!-- Head -->
                    <body name="skull" childclass="head" pos="0.077928 0 0.017833">
                      <inertial mass="0.3579225852102398" pos="-0.0023917 0 0.0023167"
                                quat="0 0.8164689904367176 0 0.5773892860585892"
                                diaginertia="0.00072864 0.00064468 0.00028384"/>
                      <joint name="atlas" pos="-0.062463 0 0" axis="0 -1 0" range="-15 30"/>
                      <geom name="skull0_collision" type="ellipsoid" pos="-0.02 0 0.01" euler="0 10 0"
                            size="0.06 0.06 0.04"/>
                      <geom name="skull1_collision" type="capsule" pos="0.06 0 -0.01" euler="0 110 0"
                            size="0.015 0.04 0.015"/>
                      <geom name="skull2_collision" pos="0.02 0 -0.03" size="0.03 0.028 0.008"/>
                      <geom name="skull3_collision" pos="0.07 0 -0.03" size="0.02 0.018 0.006"/>
                      <geom name="skull4_collision" pos="0.095 0 -0.03" size="0.005 0.015 0.004"/>
                      <geom name="Canine_Top_L_collision" class="tooth" pos="0.084079 0.014638 -0.037877"
                            quat="0.72471 -0.012602 -0.14496 0.67351" size="0.0025499 0.0043559 0.014793"/>
                      <geom name="Canine_Top_R_collision" class="tooth" pos="0.084079 -0.014638 -0.037877"
                            quat="0.67351 -0.14496 -0.012602 0.72471" size="0.0025499 0.0043559 0.014793"/>
                      <geom name="Incisors_Top_L_1_collision" class="tooth" pos="0.10162 0.0027916 -0.038244"
                            quat="0.97791 0.023841 -0.19858 -0.060711" size="0.0017755 0.0021365 0.0054398"/>
                      <geom name="Incisors_Top_L_2_collision" class="tooth" pos="0.10006 0.0077809 -0.038121"
                            quat="0.97744 0.11358 -0.1769 0.020556" size="0.0020262 0.0022059 0.0057043"/>
                      <geom name="Incisors_Top_L_3_collision" class="tooth" pos="0.095636 0.012224 -0.038721"
                            quat="0.92895 0.17418 0.005002 -0.32664" size="0.0023739 0.0027155 0.0070594"/>
                      <geom name="Incisors_Top_R_1_collision" class="tooth" pos="0.10162 -0.0027915 -0.038244"
                            quat="0.97791 -0.023841 -0.19858 0.060711" size="0.0017755 0.0021365 0.0054398"/>
                      <geom name="Incisors_Top_R_2_collision" class="tooth" pos="0.10006 -0.0077808 -0.038121"
                            quat="0.97744 -0.11358 -0.1769 -0.020556" size="0.0020262 0.0022059 0.0057043"/>
                      <geom name="Incisors_Top_R_3_collision" class="tooth" pos="0.095636 -0.012224 -0.038721"
                            quat="0.92895 -0.17418 0.005002 0.32664" size="0.0023739 0.0027155 0.0070594"/>
                      <geom name="Molars_Top_1L_collision" class="tooth" pos="0.0197 0.027961 -0.040326"
                            quat="-0.16961 0.79395 0.22795 0.53751" size="0.0046165 0.0062275 0.0065298"/>
                      <geom name="Molars_Top_2L_collision" class="tooth" pos="0.010745 0.026296 -0.035745"
                            quat="0.7973 0.5314 0.26968 0.095941" size="0.003681 0.0041279 0.0046702"/>
                      <geom name="Molars_Top_R_1_collision" class="tooth" pos="0.0197 -0.027961 -0.040326"
                            quat="0.16961 0.79395 -0.22795 0.53751" size="0.0046165 0.0062275 0.0065298"/>
                      <geom name="Molars_Top_R_2_collision" class="tooth" pos="0.010745 -0.026296 -0.035745"
                            quat="0.5314 0.7973 -0.095942 -0.26968" size="0.003681 0.0041279 0.0046702"/>
                      <geom name="Premolars_Top_L_1_collision" class="tooth" pos="0.073229 0.015812 -0.039091"
                            quat="0.72764 -0.013978 -0.13084 0.67322" size="0.0017159 0.0029358 0.0055561"/>
                      <geom name="Premolars_Top_L_2_collision" class="tooth" pos="0.063298 0.017151 -0.039565"
                            quat="0.40653 0.68555 0.52903 0.29136" size="0.0022037 0.0054716 0.0060794"/>
                      <geom name="Premolars_Top_L_3_collision" class="tooth" pos="0.05089 0.021051 -0.03949"
                            quat="0.34888 0.78683 0.47043 0.19462" size="0.0022548 0.0059774 0.0065176"/>
                      <geom name="Premolars_Top_L_4_collision" class="tooth" pos="0.035357 0.025889 -0.040495"
                            quat="0.54615 0.58019 0.43612 0.41821" size="0.0036198 0.0076569 0.010082"/>
                      <geom name="Premolars_Top_R_1_collision" class="tooth" pos="0.073229 -0.015812 -0.039091"
                            quat="0.67322 -0.13084 -0.013978 0.72764" size="0.0017159 0.0029358 0.0055561"/>
                      <geom name="Premolars_Top_R_2_collision" class="tooth" pos="0.063298 -0.017151 -0.039565"
                            quat="0.29136 0.52903 0.68555 0.40653" size="0.0022037 0.0054716 0.0060794"/>
                      <geom name="Premolars_Top_R_3_collision" class="tooth" pos="0.05089 -0.021051 -0.03949"
                            quat="0.19462 0.47043 0.78683 0.34888" size="0.0022548 0.0059774 0.0065176"/>
                      <geom name="Premolars_Top_R_7_collision" class="tooth" pos="0.035357 -0.025889 -0.040495"
                            quat="0.41821 0.43612 0.58019 0.54615" size="0.0036198 0.0076569 0.010082"/>
                      <geom name="muzzle" class="coat" type="ellipsoid" pos="0.04 0 -0.018" size="0.072 0.037 0.029"/>
                      <geom name="nose" class="black" pos="0.108 0 -0.017" size="0.01 0.014 0.011"/>
                      <geom name="eye_L" class="black" pos="0.024 0.028 0.015" size="0.008 0.008 0.008"/>
                      <geom name="eye_R" class="black" pos="0.024 -0.028 0.015" size="0.008 0.008 0.008"/>
                      <geom name="ear_L" class="dark_coat" pos="-0.035 0.061 -0.002" euler="15 10 0"
                            size="0.027 0.008 0.046"/>
                      <geom name="ear_R" class="dark_coat" pos="-0.035 -0.061 -0.002" euler="-15 10 0"
                            size="0.027 0.008 0.046"/>
                      <geom name="cheeks" class="coat" type="ellipsoid" pos="-0.022 0 -0.025" size="0.05 0.046 0.046"/>
                      <site name="head" type="box" size="0.01 0.01 0.01"/>
                      <site name="upper_bite" pos="0.065 0 -0.07" size="0.005"/>

                      <body name="jaw" pos="0.0082923 0 -0.058237">
                        <inertial mass="0.1332899051442993" pos="-0.0015134 0 -0.00096033"
                                  quat="0 0.8970595103401998 0 0.441909758783624"
                                  diaginertia="0.0002144 0.00018551 6.3481e-05"/>
                        <joint name="mandible" pos="-0.043 0 0.05" range="-15 20" springref="-11"/>
                        <geom name="jaw0_collision" pos="-0.03 0 0.01" euler="0 55 0" size="0.03 0.028 0.008"/>
                        <geom name="jaw1_collision" pos="0 0 -0.012" euler="0 30 0" size="0.02 0.022 0.005"/>
                        <geom name="jaw2_collision" pos="0.03 0 -0.028" euler="0 25 0" size="0.02 0.018 0.005"/>
                        <geom name="jaw3_collision" pos="0.052 0 -0.035" euler="0 15 0" size="0.015 0.013 0.003"/>
                        <geom name="Canine_Bottom_L_collision" class="tooth" pos="0.060438 0.012773 -0.030276"
                              quat="0.60217 0.20042 0.3918 0.66612" size="0.0023284 0.002986 0.011309"/>
                        <geom name="Canine_Bottom_R_collision" class="tooth" pos="0.060438 -0.012773 -0.030276"
                              quat="0.66612 0.3918 0.20042 0.60217" size="0.0023284 0.002986 0.011309"/>
                        <geom name="Incisors_Bottom_L_1_collision" class="tooth" pos="0.069553 0.0020266 -0.033364"
                              quat="-0.0027879 0.50693 0.0047406 0.86197" size="0.0012789 0.0016917 0.0075464"/>
                        <geom name="Incisors_Bottom_L_2_collision" class="tooth" pos="0.068765 0.0056498 -0.032947"
                              quat="-0.24629 0.49406 -0.046715 0.8325" size="0.001254 0.0017182 0.0073036"/>
                        <geom name="Incisors_Bottom_L_3_collision" class="tooth" pos="0.066779 0.0093056 -0.031601"
                              quat="0.79249 0.07161 0.44127 0.41486" size="0.001485 0.0018936 0.0075715"/>
                        <geom name="Incisors_Bottom_R_1_collision" class="tooth" pos="0.069553 -0.0020265 -0.033364"
                              quat="0.0027879 0.50693 -0.0047405 0.86197" size="0.0012789 0.0016917 0.0075464"/>
                        <geom name="Incisors_Bottom_R_2_collision" class="tooth" pos="0.068765 -0.0056497 -0.032947"
                              quat="0.24629 0.49406 0.046715 0.8325" size="0.001254 0.0017182 0.0073036"/>
                        <geom name="Incisors_Bottom_R_3_collision" class="tooth" pos="0.066779 -0.0093056 -0.031601"
                              quat="0.41486 0.44127 0.07161 0.79249" size="0.001485 0.0018936 0.0075715"/>
                        <geom name="Molars_Bottom_3L_collision" class="tooth" pos="-0.014575 0.020996 0.0073694"
                              quat="0.56708 0.56708 0.4224 0.4224" size="0.0018005 0.0026907 0.0027199"/>
                        <geom name="Molars_Bottom_L_1_collision" class="tooth" pos="0.0027877 0.01936 -0.0074155"
                              quat="0.42653 0.5875 0.52952 0.43877" size="0.0028795 0.0087141 0.010424"/>
                        <geom name="Molars_Bottom_L_2_collision" class="tooth" pos="-0.010552 0.020402 0.00095734"
                              quat="0.70033 0.33849 0.27393 0.56562" size="0.0026497 0.0039836 0.0048444"/>
                        <geom name="Molars_Bottom_R_1_collision" class="tooth" pos="0.0027877 -0.01936 -0.0074155"
                              quat="0.43877 0.52952 0.5875 0.42653" size="0.0028795 0.0087141 0.010424"/>
                        <geom name="Molars_Bottom_R_2_collision" class="tooth" pos="-0.010552 -0.020402 0.00095734"
                              quat="0.56562 0.27393 0.33849 0.70033" size="0.0026497 0.0039836 0.0048444"/>
                        <geom name="Molars_Bottom_R_3_collision" class="tooth" pos="-0.014575 -0.020996 0.0073694"
                              quat="0.4224 0.4224 0.56708 0.56708" size="0.0018005 0.0026907 0.0027199"/>
                        <geom name="Premolars_Bottom_L_1_collision" class="tooth" pos="0.04749 0.012799 -0.027576"
                              quat="0.72376 0.083786 0.21501 0.65032" size="0.0012836 0.0020381 0.0043778"/>
                        <geom name="Premolars_Bottom_L_2_collision" class="tooth" pos="0.039534 0.01408 -0.024161"
                              quat="0.60291 0.47483 0.39424 0.50558" size="0.0020521 0.0051826 0.0057164"/>
                        <geom name="Premolars_Bottom_L_3_collision" class="tooth" pos="0.028975 0.016126 -0.019807"
                              quat="0.64746 0.40808 0.34017 0.54639" size="0.0020628 0.0052806 0.0059829"/>
                        <geom name="Premolars_Bottom_L_4_collision" class="tooth" pos="0.017719 0.018186 -0.015"
                              quat="0.62015 0.43869 0.37559 0.53095" size="0.002223 0.0060011 0.0069385"/>
                        <geom name="Premolars_Bottom_R_1_collision" class="tooth" pos="0.04749 -0.012799 -0.027576"
                              quat="0.65032 0.21501 0.083786 0.72376" size="0.0012836 0.0020381 0.0043778"/>
                        <geom name="Premolars_Bottom_R_2_collision" class="tooth" pos="0.039534 -0.014079 -0.024161"
                              quat="0.50558 0.39424 0.47483 0.60291" size="0.0020521 0.0051826 0.0057164"/>
                        <geom name="Premolars_Bottom_R_3_collision" class="tooth" pos="0.028975 -0.016126 -0.019807"
                              quat="0.54639 0.34017 0.40808 0.64746" size="0.0020628 0.0052806 0.0059829"/>
                        <geom name="Premolars_Bottom_R_4_collision" class="tooth" pos="0.017719 -0.018186 -0.015"
                              quat="0.53095 0.37559 0.43869 0.62015" size="0.002223 0.0060011 0.0069385"/>
                        <geom name="chin" class="coat" type="ellipsoid" pos="0.01 0 -0.014" euler="0 27 0"
                              size="0.066 0.027 0.014"/>
                        <geom name="tongue" class="coat" type="ellipsoid" pos="0.028 0 -0.013" euler="0 24 0"
                              size="0.045 0.016 0.006" rgba="0.85 0.4 0.42 1"/>
                        <site name="lower_bite" pos="0.063 0 0.005" size="0.005"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>

      <!-- Left foreleg -->
      <body name="scapula_L" pos="0.08 0.02 0.14">
        <inertial mass="0.176586098147109" pos="0.03882287989522285 0.030832857552084286 -0.06492807185843928"
                  quat="0.7346879552079637 -0.1644381114374924 -0.27169224130761505 0.5994806435511142"
                  diaginertia="0.00025896639695390157 0.00021480226153237968 6.794365455559311e-05"/>
        <joint name="scapula_L_supinate" class="scapula" pos="-0.03 -0.02 0" axis="0 0 1" range="-15 35"/>
        <joint name="scapula_L_abduct" class="scapula" pos="0 -0.05 -0.07" axis="1 0 0" range="-15 20"/>
        <joint name="scapula_L_extend" class="scapula" axis="0.3 1 0" range="-30 30"/>
        <geom name="Scapula_L_collision" type="box" pos="0.038823 0.030833 -0.064928"
              quat="0.73469 -0.16444 -0.27169 0.59948" size="0.01758 0.03491 0.057492"/>
        <geom name="shoulder_L" class="coat" type="ellipsoid" pos="0.04 0.03 -0.072" euler="12 -30 0"
              size="0.055 0.036 0.095"/>
        <body name="upper_arm_L" pos="0.075 0.033 -0.13">
          <inertial mass="0.1757417186851815" pos="-0.018022709535955403 0.009850001688954061 -0.07703785783394476"
                    quat="0.5691797488461896 0.17822072201475042 0.08000388283250782 0.7986683707770414"
                    diaginertia="0.000550745095356306 0.0005473006139616075 2.4222196538866046e-05"/>
          <joint name="shoulder_L_supinate" class="shoulder" axis="-1 0 1" range="-30 15"/>
          <joint name="shoulder_L_extend" class="shoulder" range="-40 60"/>
          <geom name="humerus_L_collision" pos="-0.018023 0.00985 -0.077038" quat="0.56918 0.17822 0.080004 0.79867"
                size="0.02 0.08"/>
          <geom name="triceps_L" class="coat" fromto="-0.005 0 -0.01 -0.042 0.012 -0.125" size="0.028"/>
          <body name="lower_arm_L" pos="-0.05 0.015 -0.145">
            <inertial mass="0.1654761948152266" pos="-0.004398688492611673 -0.004378523421378933 -0.08359474952312355"
                      quat="0.7356228847341397 -0.0524857034047161 0.007244658515982251 0.675316027735551"
                      diaginertia="0.0006356732461914611 0.000631414763187373 2.1214269168185825e-05"/>
            <joint name="elbow_L" axis="0 1 0.2" range="-100 30" stiffness="0.1" damping="0.3"/>
            <geom name="Radius_L_collision" pos="-0.0016515 -0.0069684 -0.10807"
                  quat="0.9802 -0.056819 0.010884 0.18935" size="0.017 0.09"/>
            <geom name="Ulna_L_collision" pos="-0.01187 -0.00044152 -0.051646"
                  quat="0.69933 -0.032243 -0.022055 0.71373" size="0.015 0.06"/>
            <body name="hand_anchor_L" pos="0.003 -0.015 -0.19">
              <inertial mass="0.00030000000000000003" pos="0 0 0"
                        diaginertia="5.000000000000001e-09 5.000000000000001e-09 5.000000000000001e-09"/>
              <geom name="hand_anchor_L" class="anchor"/>
              <site name="hand_anchor_L"/>
              <body name="hand_L">
                <inertial mass="0.02944092481504093"
                          pos="0.009877055671260468 0.0003319364495930187 -0.034841558231151655"
                          quat="0.9783421620060805 0.003545952924404532 -0.1896310573643889 0.08291020650071604"
                          diaginertia="1.4679419054965558e-05 1.30484375633524e-05 3.581292732733371e-06"/>
                <joint name="wrist_L" axis="0 -1 0" range="-110 10" stiffness="0.1" damping="0.2"/>
                <geom name="hand_L_collision" type="box" pos="0.01 0 -0.04" euler="0 65 0" size="0.03 0.016 0.012"/>
                <geom name="wrist_L" class="coat" fromto="0 0 0 0.02 0 -0.055" size="0.019"/>
                <body name="finger_L" childclass="paw" pos="0.02 0 -0.06">
                  <inertial mass="0.028553834898591646"
                            pos="0.021480024997047056 0.001259256384467418 -0.013638015870860592"
                            quat="-0.031900940168903935 0.8158860246282645 0.015786588788540334 0.577116200125289"
                            diaginertia="1.1335330023561589e-05 7.450048843703333e-06 7.161151552174167e-06"/>
                  <joint name="finger_L" axis="0 1 0.2" range="-15 100" stiffness="1"/>
                  <geom name="finger_L0_collision" pos="0.012 0 -0.012" size="0.018 0.012"/>
                  <geom name="finger_L1_collision" pos="0.032 0 -0.02" size="0.01 0.015"/>
                  <geom name="finger_L2_collision" pos="0.042 0 -0.022" size="0.008 0.01"/>
                  <site name="palm_L" pos="0.02 0 -0.024" size="0.028 0.03 0.007"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>

      <!-- Right foreleg -->
      <body name="scapula_R" pos="0.08 -0.02 0.14">
        <inertial mass="0.17658609328336183" pos="0.03882288185419291 -0.03083284330374175 -0.06492807256864759"
                  quat="0.5994806139148197 -0.27169221589672715 -0.16443810443841703 0.7346879903538226"
                  diaginertia="0.0002589663782366612 0.00021480224749279895 6.79436497234082e-05"/>
        <joint name="scapula_R_supinate" class="scapula" pos="-0.03 0.02 0" axis="0 0 -1" range="-15 35"/>
        <joint name="scapula_R_abduct" class="scapula" pos="0 0.05 -0.07" axis="-1 0 0" range="-15 20"/>
        <joint name="scapula_R_extend" class="scapula" axis="-0.3 1 0" range="-30 30"/>
        <geom name="Scapula_R_collision" type="box" pos="0.038823 -0.030833 -0.064928"
              quat="0.59948 -0.27169 -0.16444 0.73469" size="0.01758 0.03491 0.057492"/>
        <geom name="shoulder_R" class="coat" type="ellipsoid" pos="0.04 -0.03 -0.072" euler="-12 -30 0"
              size="0.055 0.036 0.095"/>
        <body name="upper_arm_R" pos="0.075 -0.033 -0.13">
          <inertial mass="0.17574172836518195" pos="-0.018022707341524447 -0.009849982881453974 -0.07703785366332667"
                    quat="0.7986683144330533 0.08000388814311729 0.17822072046609935 0.5691798276460576"
                    diaginertia="0.0005507451159286553 0.0005473006346846848 2.422219789064696e-05"/>
          <joint name="shoulder_R_supinate" class="shoulder" axis="1 0 -1" range="-30 15"/>
          <joint name="shoulder_R_extend" class="shoulder" range="-40 60"/>
          <geom name="humerus_R_collision" pos="-0.018023 -0.00985 -0.077038" quat="0.79867 0.080004 0.17822 0.56918"
                size="0.02 0.08"/>
          <geom name="triceps_R" class="coat" fromto="-0.005 0 -0.01 -0.042 -0.012 -0.125" size="0.028"/>
          <body name="lower_arm_R" pos="-0.05 -0.015 -0.145">
            <inertial mass="0.1654761604905651" pos="-0.004398687254573212 0.004378542206248243 -0.08359475158691032"
                      quat="0.6753161275872785 0.007244654673481423 -0.05248568123705004 0.7356227946877862"
                      diaginertia="0.0006356730812672551 0.0006314145987227586 2.121426208643141e-05"/>
            <joint name="elbow_R" axis="0 1 -0.2" range="-100 30" stiffness="0.1" damping="0.3"/>
            <geom name="Radius_R_collision" pos="-0.0016515 0.0069684 -0.10807" quat="0.9802 0.056819 0.010884 -0.18935"
                  size="0.017 0.09"/>
            <geom name="Ulna_R_collision" pos="-0.01187 0.00044155 -0.051646" quat="0.71373 -0.022055 -0.032243 0.69933"
                  size="0.015 0.06"/>
            <body name="hand_anchor_R" pos="0.003 0.015 -0.19">
              <inertial mass="0.00030000000000000003" pos="0 0 0"
                        diaginertia="5.000000000000001e-09 5.000000000000001e-09 5.000000000000001e-09"/>
              <geom name="hand_anchor_R" class="anchor"/>
              <site name="hand_anchor_R"/>
              <body name="hand_R">
                <inertial mass="0.02944092399464633"
                          pos="0.00987705610646112 -0.0003319208665382106 -0.03484155894194093"
                          quat="0.9783421409693229 -0.00354599989201125 -0.18963105857022836 -0.08291044996779617"
                          diaginertia="1.4679418330042301e-05 1.3048436882676689e-05 3.581292170288961e-06"/>
                <joint name="wrist_R" axis="0 -1 0" range="-110 10" stiffness="0.1" damping="0.2"/>
                <geom name="hand_R_collision" type="box" pos="0.01 0 -0.04" euler="0 65 0" size="0.03 0.016 0.012"/>
                <geom name="wrist_R" class="coat" fromto="0 0 0 0.02 0 -0.055" size="0.019"/>
                <body name="finger_R" childclass="paw" pos="0.02 0 -0.06">
                  <inertial mass="0.028553835365184285"
                            pos="0.021480025099197435 -0.0012592472906654902 -0.013638015732182665"
                            quat="0.031898103817785795 0.8158861327064179 -0.015784758519518327 0.5771162541712717"
                            diaginertia="1.133532876560452e-05 7.450048646664241e-06 7.161150633871014e-06"/>
                  <joint name="finger_R" axis="0 1 -0.2" range="-15 100" stiffness="1"/>
                  <geom name="finger_R0_collision" pos="0.012 0 -0.012" size="0.018 0.012"/>
                  <geom name="finger_R1_collision" pos="0.032 0 -0.02" size="0.01 0.015"/>
                  <geom name="finger_R2_collision" pos="0.042 0 -0.022" size="0.008 0.01"/>
                  <site name="palm_R" pos="0.02 0 -0.024" size="0.028 0.03 0.007"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>

    <body name="ball" pos="0.5 0 0.1">
      <freejoint name="ball_root"/>
      <geom name="ball" size="0.03" friction="0.5 0.001 0.001" solref="-5000 -5" solimp="0.5 0.9 0.01"
            material="tennis_ball" condim="6" priority="1" mass="0.056"/>
    </body>
  </worldbody>

  <!-- Neighbours whose shapes overlap in ordinary poses. -->
  <contact>
    <exclude name="upper_arm_L:torso" body1="upper_arm_L" body2="torso"/>
    <exclude name="upper_arm_R:torso" body1="upper_arm_R" body2="torso"/>
    <exclude name="pelvis:Ca_2" body1="pelvis" body2="Ca_2"/>
    <exclude name="pelvis:Ca_3" body1="pelvis" body2="Ca_3"/>
    <exclude name="Ca_1:Ca_3" body1="Ca_1" body2="Ca_3"/>
    <exclude name="Ca_2:Ca_4" body1="Ca_2" body2="Ca_4"/>
    <exclude name="Ca_3:Ca_5" body1="Ca_3" body2="Ca_5"/>
    <exclude name="Ca_4:Ca_6" body1="Ca_4" body2="Ca_6"/>
    <exclude name="C_7:scapula_L" body1="C_7" body2="scapula_L"/>
    <exclude name="C_7:scapula_R" body1="C_7" body2="scapula_R"/>
    <exclude name="C_6:scapula_L" body1="C_6" body2="scapula_L"/>
    <exclude name="C_6:scapula_R" body1="C_6" body2="scapula_R"/>
    <exclude name="C_5:scapula_L" body1="C_5" body2="scapula_L"/>
    <exclude name="C_5:scapula_R" body1="C_5" body2="scapula_R"/>
    <exclude name="C_1:jaw" body1="C_1" body2="jaw"/>
    <exclude name="torso:lower_arm_L" body1="torso" body2="lower_arm_L"/>
    <exclude name="torso:lower_arm_R" body1="torso" body2="lower_arm_R"/>
    <exclude name="C_4:scapula_R" body1="C_4" body2="scapula_R"/>
    <exclude name="C_4:scapula_L" body1="C_4" body2="scapula_L"/>
    <exclude name="C_5:upper_arm_R" body1="C_5" body2="upper_arm_R"/>
    <exclude name="C_5:upper_arm_L" body1="C_5" body2="upper_arm_L"/>
    <exclude name="C_6:upper_arm_R" body1="C_6" body2="upper_arm_R"/>
    <exclude name="C_6:upper_arm_L" body1="C_6" body2="upper_arm_L"/>
    <exclude name="C_7:upper_arm_R" body1="C_7" body2="upper_arm_R"/>
    <exclude name="C_7:upper_arm_L" body1="C_7" body2="upper_arm_L"/>
    <exclude name="upper_leg_L:upper_leg_R" body1="upper_leg_L" body2="upper_leg_R"/>
    <exclude name="lower_leg_L:pelvis" body1="lower_leg_L" body2="pelvis"/>
    <exclude name="upper_leg_L:foot_L" body1="upper_leg_L" body2="foot_L"/>
    <exclude name="lower_leg_R:pelvis" body1="lower_leg_R" body2="pelvis"/>
    <exclude name="upper_leg_R:foot_R" body1="upper_leg_R" body2="foot_R"/>
  </contact>

  <!-- One tendon for each motion of the back, neck and tail spreads its actuator over the vertebrae. -->
  <tendon>
    <fixed name="lumbar_extend">
      <joint joint="L_1_extend" coef="1.0887906214976453"/>
      <joint joint="L_3_extend" coef="1.0287221260745385"/>
      <joint joint="L_5_extend" coef="0.9678084616051313"/>
      <joint joint="L_7_extend" coef="0.9146787908226849"/>
    </fixed>
    <fixed name="lumbar_bend">
      <joint joint="L_1_bend" coef="1.1360135211286146"/>
      <joint joint="L_3_bend" coef="1.0490053091600777"/>
      <joint joint="L_5_bend" coef="0.9555458104917836"/>
      <joint joint="L_7_bend" coef="0.8594353592195243"/>
    </fixed>
    <fixed name="lumbar_twist">
      <joint joint="L_2_twist" coef="1.0007967860214304"/>
      <joint joint="L_4_twist" coef="0.9996855391691534"/>
      <joint joint="L_6_twist" coef="0.9995176748094166"/>
    </fixed>
    <fixed name="cervical_extend">
      <joint joint="C_7_extend" coef="1.1651729548786316"/>
      <joint joint="C_5_extend" coef="1.0638262565660335"/>
      <joint joint="C_3_extend" coef="0.9279175112069821"/>
      <joint joint="C_1_extend" coef="0.8430832773483526"/>
    </fixed>
    <fixed name="cervical_bend">
      <joint joint="C_7_bend" coef="1.1032094508820511"/>
      <joint joint="C_5_bend" coef="1.1151582521827508"/>
      <joint joint="C_3_bend" coef="0.9257028175303736"/>
      <joint joint="C_1_bend" coef="0.8559294794048242"/>
    </fixed>
    <fixed name="cervical_twist">
      <joint joint="C_6_twist" coef="1.0490139787418138"/>
      <joint joint="C_4_twist" coef="0.9679313738406048"/>
      <joint joint="C_2_twist" coef="0.9830546474175812"/>
    </fixed>
    <fixed name="caudal_extend">
      <joint joint="Ca_1_extend" coef="1.4175697632800168"/>
      <joint joint="Ca_3_extend" coef="1.3533291916469086"/>
      <joint joint="Ca_5_extend" coef="1.2905602895468757"/>
      <joint joint="Ca_7_extend" coef="1.1963357977448668"/>
      <joint joint="Ca_9_extend" coef="1.0882282181745322"/>
      <joint joint="Ca_11_extend" coef="0.9549416058705948"/>
      <joint joint="Ca_13_extend" coef="0.839068010247595"/>
      <joint joint="Ca_15_extend" coef="0.7575627896787993"/>
      <joint joint="Ca_17_extend" coef="0.71516710400689"/>
      <joint joint="Ca_19_extend" coef="0.6955591082173007"/>
      <joint joint="Ca_21_extend" coef="0.6916781215856203"/>
    </fixed>
    <fixed name="caudal_bend">
      <joint joint="Ca_2_bend" coef="1.3236846643142188"/>
      <joint joint="Ca_4_bend" coef="1.3130782401287662"/>
      <joint joint="Ca_6_bend" coef="1.2679178338493764"/>
      <joint joint="Ca_8_bend" coef="1.170681278111726"/>
      <joint joint="Ca_10_bend" coef="1.0404777760545052"/>
      <joint joint="Ca_12_bend" coef="0.9053320718072471"/>
      <joint joint="Ca_14_bend" coef="0.8040064645300866"/>
      <joint joint="Ca_16_bend" coef="0.7475697729484704"/>
      <joint joint="Ca_18_bend" coef="0.7188107117102569"/>
      <joint joint="Ca_20_bend" coef="0.7084411865453454"/>
    </fixed>
  </tendon>

  <actuator>
    <general name="lumbar_extend" tendon="lumbar_extend" gainprm="60"/>
    <general name="lumbar_bend" tendon="lumbar_bend" gainprm="40"/>
    <general name="lumbar_twist" tendon="lumbar_twist" gainprm="40"/>
    <general name="cervical_extend" tendon="cervical_extend" gainprm="20"/>
    <general name="cervical_bend" tendon="cervical_bend" gainprm="20"/>
    <general name="cervical_twist" tendon="cervical_twist" gainprm="14"/>
    <general name="caudal_extend" tendon="caudal_extend" gainprm="0.5"/>
    <general name="caudal_bend" tendon="caudal_bend" gainprm="0.5"/>

    <general name="hip_L_supinate" joint="hip_L_supinate" gainprm="10"/>
    <general name="hip_L_abduct" joint="hip_L_abduct" gainprm="10"/>
    <general name="hip_L_extend" joint="hip_L_extend" gainprm="40"/>
    <general name="knee_L" joint="knee_L" gainprm="30"/>
    <general name="ankle_L" joint="ankle_L" gainprm="20"/>
    <general name="toe_L" joint="toe_L" gainprm="2"/>

    <general name="hip_R_supinate" joint="hip_R_supinate" gainprm="10"/>
    <general name="hip_R_abduct" joint="hip_R_abduct" gainprm="10"/>
    <general name="hip_R_extend" joint="hip_R_extend" gainprm="40"/>
    <general name="knee_R" joint="knee_R" gainprm="30"/>
    <general name="ankle_R" joint="ankle_R" gainprm="20"/>
    <general name="toe_R" joint="toe_R" gainprm="2"/>

    <general name="atlas" joint="atlas" gainprm="10"/>
    <general name="mandible" joint="mandible" gainprm="3"/>

    <general name="scapula_L_supinate" joint="scapula_L_supinate" gainprm="30"/>
    <general name="scapula_L_abduct" joint="scapula_L_abduct" gainprm="30"/>
    <general name="scapula_L_extend" joint="scapula_L_extend" gainprm="30"/>
    <general name="shoulder_L_supinate" joint="shoulder_L_supinate" gainprm="30"/>
    <general name="shoulder_L_extend" joint="shoulder_L_extend" gainprm="30"/>
    <general name="elbow_L" joint="elbow_L" gainprm="20"/>
    <general name="wrist_L" joint="wrist_L" gainprm="10"/>
    <general name="finger_L" joint="finger_L" gainprm="2"/>

    <general name="scapula_R_supinate" joint="scapula_R_supinate" gainprm="30"/>
    <general name="scapula_R_abduct" joint="scapula_R_abduct" gainprm="30"/>
    <general name="scapula_R_extend" joint="scapula_R_extend" gainprm="30"/>
    <general name="shoulder_R_supinate" joint="shoulder_R_supinate" gainprm="30"/>
    <general name="shoulder_R_extend" joint="shoulder_R_extend" gainprm="30"/>
    <general name="elbow_R" joint="elbow_R" gainprm="20"/>
    <general name="wrist_R" joint="wrist_R" gainprm="10"/>
    <general name="finger_R" joint="finger_R" gainprm="2"/>
  </actuator>

  <sensor>
    <accelerometer name="accelerometer" site="head"/>
    <velocimeter name="velocimeter" site="head"/>
    <gyro name="gyro" site="head"/>
    <subtreelinvel name="torso_linvel" body="torso"/>
    <subtreeangmom name="torso_angmom" body="torso"/>
    <touch name="palm_L" site="palm_L"/>
    <touch name="palm_R" site="palm_R"/>
    <touch name="sole_L" site="sole_L"/>
    <touch name="sole_R" site="sole_R"/>
    <force name="foot_L" site="foot_anchor_L"/>
    <force name="foot_R" site="foot_anchor_R"/>
    <force name="hand_L" site="hand_anchor_L"/>
    <force name="hand_R" site="hand_anchor_R"/>
  </sensor>
</mujoco>
