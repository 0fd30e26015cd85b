from wordvane.cli.app import main

main()
