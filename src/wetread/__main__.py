from wetread.cli import main

main()
