<!-- A runner with one back (b) and one front (f) leg on sprung joints, confined to the x-z plane. -->
<mujoco model="cheetah">
  <include file="./common/skybox.xml"/>
  <include file="./common/materials.xml"/>
  <include file="./common/visual.xml"/>

  <option timestep="0.01"/>
  <statistic center="0 0 0.7" extent="2"/>

  <default>
    <motor ctrlrange="-1 1"/>
    <default class="cheetah">
      <geom type="capsule" friction="0.4 0.1 0.1" material="self"/>
      <default class="leg">
        <joint axis="0 1 0" armature="0.1"/>
      </default>
    </default>
  </default>

  <worldbody>
    <geom name="ground" type="plane" size="100 0.8 0.5" pos="98 0 0" material="grid"/>

    <!-- The inertials are those of the geoms scaled to 14 kg in all, spelled out because settotalmass is deprecated.
         Rounding any of their digits changes the trajectories. -->
    <body name="torso" pos="0 0 0.7" childclass="cheetah">
      <light name="light" pos="0 0 2" mode="trackcom"/>
      <camera name="side" pos="0 -3 0" quat="0.707 0.707 0 0" mode="trackcom"/>
      <camera name="back" pos="-1.8 -1.3 0.8" xyaxes="0.45 -0.9 0 0.3 0.15 0.94" mode="trackcom"/>
      <joint name="rootx" type="slide" axis="1 0 0"/>
      <joint name="rootz" type="slide" axis="0 0 1"/>
      <joint name="rooty" axis="0 1 0"/>
      <geom name="torso" size="0.046" fromto="-0.5 0 0 0.5 0 0"/>
      <geom name="head" size="0.046 0.15" pos="0.6 0 0.1" euler="0 50 0"/>
      <inertial mass="6.25020920502092" pos="0.15238987816307403 0 0.025398313027179008"
                quat="0.5224255520795328 0.47652024357250217 0.47652024357250217 0.5224255520795328"
                diaginertia="0.8971176881117432 0.8856970303068807 0.017919345336242946"/>

      <body name="bthigh" pos="-0.5 0 0" childclass="leg">
        <joint name="bthigh" range="-30 60" stiffness="240" damping="6"/>
        <geom name="bthigh" size="0.046 0.145" pos="0.1 0 -0.13" euler="0 -218 0"/>
        <inertial mass="1.5435146443514645" pos="0.1 0 -0.13" euler="0 -218 0"
                  diaginertia="0.01684433958158996 0.01684433958158996 0.0015760215899581589"/>
        <body name="bshin" pos="0.16 0 -0.25">
          <joint name="bshin" range="-50 50" stiffness="180" damping="4.5"/>
          <geom name="bshin" size="0.046 0.15" pos="-0.14 0 -0.07" euler="0 -116 0"/>
          <inertial mass="1.5874476987447697" pos="-0.14 0 -0.07" euler="0 -116 0"
                    diaginertia="0.018267419079497905 0.018267419079497905 0.0016225027615062756"/>
          <body name="bfoot" pos="-0.28 0 -0.14">
            <joint name="bfoot" range="-230 50" stiffness="120" damping="3"/>
            <geom name="bfoot" size="0.046 0.094" pos="0.03 0 -0.097" euler="0 -15 0"/>
            <inertial mass="1.0953974895397491" pos="0.03 0 -0.097" euler="0 -15 0"
                      diaginertia="0.0063524232635983275 0.0063524232635983275 0.0011019136401673642"/>
          </body>
        </body>
      </body>

      <body name="fthigh" pos="0.5 0 0" childclass="leg">
        <joint name="fthigh" range="-57 0.4" stiffness="180" damping="4.5"/>
        <geom name="fthigh" size="0.046 0.133" pos="-0.07 0 -0.12" euler="0 30 0"/>
        <inertial mass="1.4380753138075317" pos="-0.07 0 -0.12" euler="0 30 0"
                  diaginertia="0.013739643347280341 0.013739643347280341 0.0014644667782426782"/>
        <body name="fshin" pos="-0.14 0 -0.24">
          <joint name="fshin" range="-70 50" stiffness="120" damping="3"/>
          <geom name="fshin" size="0.046 0.106" pos="0.065 0 -0.09" euler="0 -34 0"/>
          <inertial mass="1.200836820083682" pos="0.065 0 -0.09" euler="0 -34 0"
                    diaginertia="0.008222108619246861 0.008222108619246861 0.001213468451882845"/>
          <body name="ffoot" pos="0.13 0 -0.18">
            <joint name="ffoot" range="-28 28" stiffness="60" damping="1.5"/>
            <geom name="ffoot" size="0.046 0.07" pos="0.045 0 -0.07" euler="0 -34 0"/>
            <inertial mass="0.8845188284518829" pos="0.045 0 -0.07" euler="0 -34 0"
                      diaginertia="0.003529109456066946 0.003529109456066946 0.0008788040167364017"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="bthigh" joint="bthigh" gear="120"/>
    <motor name="bshin" joint="bshin" gear="90"/>
    <motor name="bfoot" joint="bfoot" gear="60"/>
    <motor name="fthigh" joint="fthigh" gear="90"/>
    <motor name="fshin" joint="fshin" gear="60"/>
    <motor name="ffoot" joint="ffoot" gear="30"/>
  </actuator>

  <sensor>
    <subtreelinvel name="torso_subtreelinvel" body="torso"/>
  </sensor>
</mujoco>
