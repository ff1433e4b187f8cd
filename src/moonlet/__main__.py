from moonlet.cli import main

main()
