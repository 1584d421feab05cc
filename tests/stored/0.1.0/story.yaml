# A short story with two strands that meet. See docs/narration.md for the format.
title: The Dark Lighthouse
recast: kind

participants:
  - {id: mara, name: Mara, kind: character, role: hero, pronoun: she}
  - {id: tobin, name: Tobin, kind: character, role: hero, pronoun: he}
  - {id: keeper, name: the old keeper, kind: character, role: helper, pronoun: he}
  - {id: widow, name: Widow Pell, kind: character, role: helper, pronoun: she}
  - {id: smuggler, name: the smuggler, kind: character, role: villain, pronoun: he}
  - {id: lantern, name: the lantern, kind: object, role: tool}
  - {id: bell, name: the brass bell, kind: object, role: tool}
  - {id: chest, name: the sea chest, kind: object, role: prize}

events:
  - {id: 0, time: On the morning of the storm, space: at the harbour, parents: [],
     text: "{tobin} sailed out to fish, after promising {mara} a supper of mackerel."}
  - {id: 1, parents: [0],
     text: "{mara} watched the sail until it was smaller than a gull."}
  - {id: 2, time: At noon, space: in the tavern, parents: [],
     text: "{smuggler:a} offered {keeper} ten gold coins to leave the lighthouse dark."}
  - {id: 3, parents: [2],
     text: "{keeper} pushed the coins back across the table."}
  - {id: 4, parents: [2],
     text: "{widow} heard every word of the offer from behind the bar."}
  - {id: 5, time: At dusk, space: in the lighthouse, parents: [3],
     text: "{smuggler} locked {keeper} in the cellar."}
  - {id: 6, parents: [5],
     text: "{smuggler:they} poured the lamp oil into the sea."}
  - {id: 7, space: at the harbour, parents: [1, 4],
     text: "{widow} told {mara} why the light might not burn."}
  - {id: 8, parents: [7],
     text: "{widow:they} pressed {lantern} into {mara}'s hands."}
  - {id: 9, time: At nightfall, space: far out at sea, parents: [0, 6],
     text: "{tobin} searched the black shore for a light and found none."}
  - {id: 10, parents: [9],
     text: "The wind drove {tobin:their} boat towards the rocks."}
  - {id: 11, space: in the cove, parents: [6],
     text: "{smuggler} rowed {chest} ashore, glad of the dark."}
  - {id: 12, space: in the lighthouse, parents: [6, 8],
     text: "{mara} broke the cellar door and freed {keeper}."}
  - {id: 13, parents: [12],
     text: "{keeper:they} said that there was not a drop of oil left."}
  - {id: 14, time: At midnight, space: on top of the tower, parents: [13],
     text: "{mara} held {lantern} against the great lens until {mara:their} arms shook."}
  - {id: 15, parents: [13],
     text: "{keeper} beat on {bell} to wake the town."}
  - {id: 16, space: far out at sea, parents: [10, 14],
     text: "{tobin} saw one thin gleam and threw {tobin:their} weight on the tiller."}
  - {id: 17, parents: [16],
     text: "The rocks slid past, close enough to touch."}
  - {id: 18, space: in the cove, parents: [11, 15],
     text: "{widow} and half the town found {smuggler} sitting on {chest}."}
  - {id: 19, time: At dawn, space: at the harbour, parents: [17, 18],
     text: "{tobin} tied up and apologised to {mara} for the lack of mackerel."}
  - {id: 20, parents: [19],
     text: "{keeper} sold {chest} and bought oil enough for twenty winters."}
