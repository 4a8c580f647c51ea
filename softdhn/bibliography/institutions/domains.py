"""The institution behind an e-mail address."""

import re

from anyascii import anyascii

# Anyone may have an address at these. The first set holds under any country's ending.
_PROVIDERS = frozenset(
    """aol fastmail foxmail gmail gmx googlemail hotmail icloud laposte live mail msn outlook
    proton protonmail rediffmail rocketmail sina sohu tutanota yahoo yandex ymail
    zoho""".split()  # noqa: SIM905
)
_PUBLIC_DOMAINS = frozenset(
    """126.com 139.com 163.com 189.cn acm.org aliyun.com att.net bk.ru bluewin.ch btinternet.com
    comcast.net computer.org daum.net duck.com email.com example.com example.net example.org
    free.fr freenet.de hanmail.net hey.com ieee.org inbox.ru kakao.com libero.it list.ru mac.com
    mailbox.org me.com nate.com naver.com o2.pl orange.fr pm.me pobox.com posteo.de posteo.net
    qq.com rambler.ru seznam.cz t-online.de tuta.io ukr.net uol.com.br verizon.net wanadoo.fr
    web.de wp.pl ya.ru yeah.net""".split()  # noqa: SIM905
)
# Under a country's ending, as in ac.uk, these stand for a kind of owner and not for one.
_KINDS_OF_OWNER = re.compile("ac|co|com|edu|go|gob|gouv|gov|ne|net|or|org|re|res")
_LINKING_WORDS = re.compile("of|the|and|for|at|de|la|di")
_OF_ANY_INSTITUTION = re.compile("uni|univ|university|inst|institute|college|tech|technology|lab")
SHORTEST_LABEL = 3  # letters; shorter ones are the initials of too many institutions


def own_domain(address: str) -> str:
    """The domain of an address or a host, without its departments. A public provider's is blank.

    Example:
        >>> own_domain("ada@cs.tarn.ac.uk"), own_domain("ada@gmail.com")
        ('tarn.ac.uk', '')
    """
    labels = address.rpartition("@")[2].lower().strip(".").split(".")
    is_under_a_kind = len(labels) > 1 and len(labels[-1]) == 2
    count = 3 if is_under_a_kind and _KINDS_OF_OWNER.fullmatch(labels[-2]) else 2
    domain = ".".join(labels[-count:])
    if len(labels) < count or labels[-count] in _PROVIDERS or domain in _PUBLIC_DOMAINS:
        return ""
    return domain


def is_domain_of(domain: str, institution: str) -> bool:
    """Whether a domain has a word of the institution's name, or its initials."""
    words = re.findall("[a-z]+", anyascii(institution).lower())
    initials = "".join(word[0] for word in words if not _LINKING_WORDS.fullmatch(word))
    labels = domain.partition(".")[0].split("-")
    return any(
        label in (*words, initials)
        for label in labels
        if len(label) >= SHORTEST_LABEL and not _OF_ANY_INSTITUTION.fullmatch(label)
    )
