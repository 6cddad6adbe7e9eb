from mln_srl.cli import main

main()
