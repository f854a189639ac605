"""Words that say little of a text's subject. Stock lists also drop "interest" and "system"."""

_ENGLISH = """
    about above across after again against ago all almost along already also although always am
    among an and another any anyone anything are around as at be because been before behind being
    below between both but by came can cannot come could did do does doing done down during each
    either else enough etc even ever every few for from further get gets go goes going got had has
    have having he her here hers herself him himself his how however if in into is it its itself
    just last least less let like made make makes many may me might more most mr mrs ms much must my
    myself neither never next no nor not now of off often on once one only onto or other others our
    ours ourselves out over own per perhaps quite rather really said same say says several shall she
    should since so some someone something still such than that the their theirs them themselves
    then there therefore these they this those though three through thus to told too toward towards
    two under until up upon very via was we well were what whatever when where whereas whether which
    while who whom whose why will with within without would yet you your yours yourself
    aren't can't couldn't didn't doesn't don't hadn't hasn't haven't he'd he'll he's here's i'd i'll
    i'm i've isn't it'll it's let's she'd she'll she's shouldn't that's there's they'd they'll
    they're they've wasn't we'd we'll we're we've weren't what's who's won't wouldn't you'd you'll
    you're you've
"""
# As Kiwi writes them. Particles and endings are known by their form.
_KOREAN = """
    이 그 저 것 거 수 등 및 또 더 안 못 잘 좀 참 다 때 듯 뿐 중 데 게 건 걸 줄 만 번 한 두 나 내
    너 난 우리 저희 뭐 왜 이거 이것 그것 저것 이런 그런 저런 어떤 무슨 여기 거기 이렇다 그렇다
    어떻다 이렇게 그렇게 그리고 그러나 하지만 그래서 그런데 근데 또는 또한 그냥 너무 정말 진짜
    아주 매우 많이 가장 하다 있다 없다 되다 않다 아니다 같다 보다 주다 싶다 말다 지다 오다 가다
    들다 나다 나오다 대하다 위하다 통하다 따르다
"""
STOP_WORDS = {"en": _ENGLISH.split(), "ko": _KOREAN.split() + _ENGLISH.split()}
