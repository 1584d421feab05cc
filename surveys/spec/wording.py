"""Every fixed phrase of the rater's pages, so that a study can put them in its own language."""

from surveys.spec.parts import Section, Sentence


class Wording(Section):
    """Words in braces are filled in. A study's `wording` replaces any of these phrases."""

    title: Sentence = "Rating study"
    consent: Sentence = "Before you begin"
    agree: Sentence = "I agree"
    decline: Sentence = "I do not agree"
    instructions: Sentence = "What you will do"
    likert_task: Sentence = "Read each text and rate it on its own merits."
    pairwise_task: Sentence = "Read two texts at a time, and choose the better one."
    criteria: Sentence = "You will be asked about:"
    length: Sentence = "Pages to rate: at most {total}."
    checks_warning: Sentence = "Some pages have a true-or-false question that checks attention."
    keeps_place: Sentence = "Each page is saved when you send it."
    start: Sentence = "Start"
    resume: Sentence = "Go on where you left off"
    next: Sentence = "Continue"
    submit: Sentence = "Save and continue"
    progress: Sentence = "Page {number} of {total}"
    practice: Sentence = "Practice {number} of {total}"
    practice_submit: Sentence = "See feedback"
    feedback: Sentence = "Feedback"
    comprehension: Sentence = "Check your understanding"
    comprehension_retry: Sentence = "Not quite. Read the instructions again: you have one more try."
    questionnaire: Sentence = "About you"
    optional: Sentence = "optional"
    prompt: Sentence = "Prompt"
    output: Sentence = "Text {label}"
    media_output: Sentence = "Sample {label}"
    lowest: Sentence = "Lowest"
    highest: Sentence = "Highest"
    tie: Sentence = "About the same"
    confidence: Sentence = "How sure are you?"
    confidence_low: Sentence = "Guessing"
    confidence_high: Sentence = "Certain"
    confidence_pay: Sentence = "Your confidence does not affect your pay."
    check: Sentence = "Is this true of the prompt?"
    true: Sentence = "True"
    false: Sentence = "False"
    page_comment: Sentence = "Add a comment"
    final_comment: Sentence = "Is there anything that you would like to tell us?"
    finish: Sentence = "Finish"
    keys: Sentence = (
        "Type an answer’s number or letter to choose it. Backspace goes back; Enter sends the page."
    )
    missing: Sentence = "Please answer this question."
    missing_summary: Sentence = "Some answers are missing. The rest have been kept."
    not_saved: Sentence = (
        "Your answers were not saved. They are still here: please send them again."
    )
    welcome_back: Sentence = "Welcome back"
    welcome_back_detail: Sentence = "The pages that you sent are saved."
    paused: Sentence = "This study is paused"
    paused_detail: Sentence = "The pages that you sent are saved. Please come back later."
    try_again: Sentence = "Look again"
    unavailable: Sentence = "This study is not taking new raters"
    unavailable_detail: Sentence = "Thank you for your interest."
    finished: Sentence = "Thank you"
    finished_detail: Sentence = "You have finished, and your answers are saved."
    no_work: Sentence = "There is nothing left to rate"
    no_work_detail: Sentence = "Other raters have taken all the pages. Thank you for coming."
    declined: Sentence = "You have not taken part"
    declined_detail: Sentence = "You did not consent, so no answers were collected."
    unqualified: Sentence = "The study ends here"
    unqualified_detail: Sentence = (
        "The questions about the instructions were not answered correctly in two tries."
    )
    stopped: Sentence = "The study ends here"
    stopped_detail: Sentence = (
        "You answered too many attention checks incorrectly, so we cannot use your ratings."
    )
    excluded: Sentence = "The study ends here"
    excluded_detail: Sentence = "The researcher has ended your part in this study."
    dropped: Sentence = "Your place has gone to someone else"
    dropped_detail: Sentence = "You were away for longer than the study could wait."
    completion_code: Sentence = "Your completion code"
    leave: Sentence = "Return to the platform"
    give_back: Sentence = (
        "Please return this task on the platform. Returning it does not count against you."
    )
    preview: Sentence = "Accept the task to begin"
    preview_detail: Sentence = "You will read and rate texts. The instructions come first."
    not_recognised: Sentence = "We could not confirm your place"
    not_recognised_detail: Sentence = (
        "Open the study again from the platform, without changing its address."
    )
    not_eligible: Sentence = "You cannot take part in this study"
    not_eligible_detail: Sentence = (
        "You have taken part in it or in a related study, or it is for invited raters only."
    )
