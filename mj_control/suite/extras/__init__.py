"""TD-MPC2's and URLB's tasks, as the domains `tdmpc2_<domain>` and `urlb_<domain>`.

They have domains of their own because the two papers give the same names to different tasks, and because many programs
add their own copies of them to the suite's domains.
"""

# A task's index in TD-MPC2's multi-task training is its position here, so this order cannot come from tags.
_MT30 = """
    walker-stand walker-walk walker-run cheetah-run reacher-easy
    reacher-hard acrobot-swingup pendulum-swingup cartpole-balance cartpole-balance_sparse
    cartpole-swingup cartpole-swingup_sparse ball_in_cup-catch finger-spin finger-turn_easy
    finger-turn_hard fish-swim hopper-stand hopper-hop tdmpc2_walker-walk_backwards
    tdmpc2_walker-run_backwards tdmpc2_cheetah-run_backwards tdmpc2_cheetah-run_front tdmpc2_cheetah-run_back
    tdmpc2_cheetah-jump tdmpc2_hopper-hop_backwards tdmpc2_reacher-three_easy tdmpc2_reacher-three_hard
    tdmpc2_ball_in_cup-spin tdmpc2_pendulum-spin
"""
MT30 = tuple((domain, task) for name in _MT30.split() for domain, task in [name.split("-")])
