from rewardsmith.cli.app import main

main()
