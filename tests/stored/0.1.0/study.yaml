name: stories
title: Very short stories
kind: likert
outputs: outputs.csv
instructions: |
  Each page has a writing prompt and four very short stories written for it.
  Read each story, then answer the two questions beside it. Ignore spelling and punctuation.
criteria:
  - name: relevance
    question: How well does the story fit the prompt?
    definition: It fits if it is about the people and events that the prompt describes.
    scale: [1, 5]
    anchors: {1: Unrelated, 5: Fits exactly}
  - name: quality
    question: How good is the story overall?
    definition: A good story is coherent, interesting and well told.
    scale: [1, 5]
    anchors: {1: Very poor, 5: Excellent}
judges: 5
pages_per_rater: 6
