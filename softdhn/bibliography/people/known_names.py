"""What a small export cannot show about names."""

# The commonest surnames of scientific authors in China, Korea, Vietnam, South Asia, Japan, and the
# English-, Spanish- and Portuguese-speaking countries: each is borne by very many researchers.
COMMON_SURNAMES = frozenset(
    """wang li zhang liu chen yang huang zhao wu zhou xu sun ma zhu hu guo he gao lin luo zheng
    liang xie song tang han feng deng cao peng zeng xiao tian dong yuan pan yu jiang cai du ye cheng
    wei su lu ding ren shen yao fu zhong cui tan fan jin shi yan chang chan wong kim lee park choi
    jung kang cho nguyen tran le pham singh kumar sharma gupta patel das khan ali ahmed sato suzuki
    takahashi tanaka watanabe smith johnson williams brown jones garcia rodriguez martinez gonzalez
    lopez silva santos oliveira""".split()  # noqa: SIM905
)

COMMON_GIVEN_NAMES = frozenset(
    """john david michael james robert paul peter thomas daniel richard mark andrew william
    christopher maria anna sarah laura jose juan carlos mohammad mohammed muhammad mohamed ahmed
    ali""".split()  # noqa: SIM905
)

# English short forms that do not begin the full name, as Chris begins Christopher.
SHORT_FORMS = {
    short: full
    for full, forms in {
        "andrew": "andy drew",
        "anthony": "tony",
        "charles": "charlie chuck",
        "david": "dave",
        "edward": "ed eddie ted",
        "elizabeth": "beth liz",
        "james": "jim jimmy",
        "joseph": "joe",
        "katherine": "kate kathy katie",
        "lawrence": "larry",
        "michael": "mike",
        "nicholas": "nick",
        "richard": "dick rick",
        "robert": "bob",
        "stephen": "steve steven",
        "susan": "sue",
        "thomas": "tom",
        "william": "bill",
    }.items()
    for short in forms.split()
}
