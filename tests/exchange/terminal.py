from cxrviewer.cli import main


def run(*arguments):
    return main(list(map(str, arguments)))
