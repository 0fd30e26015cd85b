from wordvane.cli.app import script

script()
