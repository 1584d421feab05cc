"""The closed word lists that the rules stand on. Nouns and verbs are listed by lemma."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Pronoun -> the subject form of its family.
PRONOUNS = {
    form: forms[0]
    for forms in (
        ("he", "him", "his", "himself"),
        ("she", "her", "hers", "herself"),
        ("it", "its", "itself"),
        ("they", "them", "their", "theirs", "themselves"),
        ("i", "me", "my", "mine", "myself"),
        ("we", "us", "our", "ours", "ourselves"),
        ("you", "your", "yours", "yourself"),
    )
    for form in forms
}
MALE = _words("""
    man boy father dad papa son brother uncle nephew husband grandfather grandpa grandson king
    prince lord duke emperor sir mr mister gentleman monk waiter wizard groom widower lad guy
    boyfriend""")
FEMALE = _words("""
    woman girl mother mum mom mama daughter sister aunt niece wife grandmother grandma granny
    granddaughter queen princess lady duchess empress madam mrs miss ms nun waitress witch bride
    widow maid girlfriend actress hostess""")
PEOPLE = (
    MALE
    | FEMALE
    | _words("""
    person people child baby kid friend neighbour neighbor stranger cousin parent twin guest
    visitor traveller traveler villager captain doctor dr nurse teacher professor student pupil
    mayor judge guard soldier sailor officer detective inspector thief robber pirate knight
    farmer baker miller butcher hunter shepherd merchant trader keeper owner driver pilot cook
    chef clerk servant master apprentice priest giant ghost tailor smith blacksmith carpenter
    engineer scientist artist painter writer poet singer musician librarian gardener manager
    boss worker assistant colleague customer passenger leader chief general sergeant agent
    enemy hero president lawyer mechanic messenger beggar conductor porter crowd crew family""")
)
ANIMALS = _words("""
    animal dog puppy cat kitten fox wolf bear lion tiger horse pony donkey mule goat sheep lamb
    cow bull pig hen rooster goose duck swan bird crow raven owl eagle hawk sparrow gull heron
    magpie parrot mouse rat rabbit hare squirrel badger otter deer frog toad snake tortoise
    turtle fish whale seal monkey elephant spider ant bee dragon monster creature robot""")
TIMES = _words("""
    time moment minute hour day night week month year decade century morning noon midday
    afternoon evening midnight dawn daybreak sunrise sunset dusk nightfall twilight spring summer
    autumn winter season today tonight yesterday tomorrow weekend breakfast lunch supper dinner
    o'clock while monday tuesday wednesday thursday friday saturday sunday""")
TIME_ADVERBS = _words("later earlier ago afterwards afterward meanwhile")
TIME_CONJUNCTIONS = _words("when while after before until till once whenever")
PLACE_PREPOSITIONS = _words("""
    in at on inside outside under beneath below above behind beside near within among aboard""")
PLACES = _words("""
    house home cottage hut cabin castle palace tower church temple school library hospital shop
    store market inn tavern cafe restaurant bakery mill farm barn stable shed factory workshop
    office station airport harbour harbor port dock pier prison museum theatre theater hall room
    kitchen bedroom attic cellar basement corridor garden yard courtyard orchard field meadow
    forest wood jungle desert mountain hill valley cave cliff island beach shore coast sea ocean
    lake pond river marsh bridge road street lane path square park village town city kingdom
    country land world camp roof deck laboratory lab apartment hotel""")
BODY = _words("""
    body head face eye ear nose mouth lip tooth hair neck shoulder arm hand finger leg knee foot
    back heart breath voice tail wing paw beak tear""")
MOTION_VERBS = _words("""
    go come walk run return ride drive climb hurry rush sail row fly swim travel creep wander
    step march crawl""")
#: Verbs whose complement takes place in someone's mind or words, not in the story's world.
MENTAL_VERBS = _words("think believe hope wish dream imagine wonder fear remember suspect")
#: Nouns after a place preposition that make an idiom of it: "in fact", "on purpose".
NOT_PLACES = (
    _words("""
    fact case turn return silence surprise fear anger horror love trouble danger hurry way end
    purpose mind pocket once last first least all""")
    | BODY
)
#: Verbs whose "at", "on" or "in" marks a target and not a place.
AIMING_VERBS = _words("look stare glance smile laugh shout point aim wave knock rely believe put")
SPEECH_VERBS = _words("""
    say ask tell reply answer shout whisper cry call mutter add explain yell murmur exclaim""")
LINKING_VERBS = _words("be become seem remain")
ABSTRACT = _words("""
    idea plan secret truth lie news story dream hope fear love life death luck promise question
    answer problem reason thought trouble work help way thing matter mistake choice chance
    silence anger joy courage peace war danger name word advice rumour rumor memory""")
ABSTRACT_ENDINGS = ("ness", "ity", "ship", "ism", "ence", "ance", "hood", "dom")
