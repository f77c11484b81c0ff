#let data = json("data.json")
#let quiet = luma(90)
#set document(title: "wetread", date: none)
#set text(size: 11pt)

#let fields(rows) = grid(
  columns: (7.5em, 1fr), row-gutter: 0.9em, column-gutter: 0.5em,
  ..rows.map(((title, value)) => (strong(title), value)).flatten(),
)

#for study in data.pages {
  // The header repeats, so that a draft which runs onto a second page still names its patient.
  let identity = study.identity.map(((title, value)) => box[#text(fill: quiet, title) #strong(value)])
  page(
    paper: "a4",
    margin: (x: 18mm, top: 28mm, bottom: 20mm),
    header: [#identity.join(h(1.2em) + sym.zws) \ #text(size: if identity == () { 12pt } else { 8pt }, study.title)],
    footer: text(size: 9pt, fill: quiet, data.note),
  )[
    #if study.image != none { image(study.image, width: 100%, height: 135mm, fit: "contain") }
    #v(0.5em)
    #fields(study.draft)
    #line(length: 100%, stroke: 0.4pt + quiet)
    #text(size: 8.5pt, fill: quiet, fields(study.details))
  ]
}
