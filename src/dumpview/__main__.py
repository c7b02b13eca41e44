from dumpview.cli.main import main

main()
