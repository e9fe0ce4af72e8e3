from cxrviewer.cli.dispatch import main


def run(*arguments):
    return main(list(map(str, arguments)))
