from mj_control.cli import main

main()
