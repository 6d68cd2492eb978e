from diabfw.cli import main

main()
