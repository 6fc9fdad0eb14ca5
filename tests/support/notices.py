"""The codes of warnings, which tests check in place of their words."""


def codes(notices):
    return [notice.code for notice in notices]
