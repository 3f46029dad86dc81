title: Local singular values and grey relational analysis
paper:
  cite: >-
    Yuan Li, "Automatic human face identification by fusing local singular value",
    Software Guide 9(2), 163-165, 2010.
  assumptions:
    - The paper's results are lost from our copy. One claim and one quoted figure remain.
    - The distinguishing coefficient ρ is not given. We use 0.5.
    - The weights of the regions are not given. We use equal ones, and also learn them from the training images.
    - >-
      The paper's first step normalises each sequence, by its first value or by its mean. We assume
      the first, which it names first, and also show the mean and none.
    - >-
      The boxes of the regions are not given. Its 92-pixel forehead is ORL's whole width, so we assume
      literal crops at the printed sizes. The text calls those sizes normalised, so we also show boxes
      that follow the anatomy. Both are placed from model-labelled landmarks.
  order: [figure-1, accuracy]

labels:
  normalize: normalisation
  first: divided by the first value
  normalize = mean: divided by the mean
  none: not normalised
  literal: literal crops
  anatomy: by anatomy
  templates: compared with
  templates = mean: each person's mean
  each: each image

experiments:
  stated:
    label: ORL
    dataset: orl
    split: {random: 6, repeats: 20}
    published_repeats: 20
    methods:
      local: [&local {local_svd: {boxes: $boxes}}, &grey {grey_relational: {normalize: $normalize}}]
      local, learned weights: [*local, grey_relational: {normalize: $normalize, weights: learned}]
      local, fixed boxes: [local_svd: {regions: fixed, boxes: $boxes}, *grey]
      whole image: [local_svd: {regions: whole}, *grey]
      whole image, 60 values: [local_svd: {regions: whole, values: 60}, *grey]
    readings: {boxes: literal, normalize: first}
    sweep: {boxes: [literal, anatomy], normalize: [first, mean, none]}
  matchers:
    label: ORL
    like: stated
    protocol: extra
    why: What holds the method back. The paper compares a probe with each person's mean.
    methods:
      grey relations: [*local, grey_relational: {templates: $templates}]
      Euclidean distance: [*local, nearest: {templates: $templates}]
    readings: {}
    sweep: {boxes: [literal, anatomy], templates: [mean, each]}
  quoted:
    label: whole-image values
    like: stated
    protocol: stand-in
    why: >-
      The paper quotes an error from earlier work without its database, protocol or matcher. This
      paper's own protocol stands in for them.
    methods: {whole image: [local_svd: {regions: whole}, grey_relational]}
    readings: {}
    sweep: {}

findings:
  - text: >-
      Local singular values give {local}% and whole-image ones {whole}%, as the paper claims.
    values:
      local: {from: stated, where: {method: local}}
      whole: {from: stated, where: {method: whole image}}
  - text: >-
      Averaging each person's images holds the method back. Without normalising, it gives {mean}% on
      the means and {each}% on each training image.
    values:
      mean: {from: matchers, where: {method: grey relations, boxes: literal, templates: mean}}
      each: {from: matchers, where: {method: grey relations, boxes: literal, templates: each}}

tables:
  accuracy: {title: "Accuracy (%) under each reading, in place of the paper's lost results", from: stated, rows: [method, boxes], columns: normalize}
  matchers:
    title: Each person's mean against each training image, accuracy (%)
    from: matchers
    rows: [boxes, method]
    columns: templates

figures:
  figure-1: {number: 1, kind: images, title: The six regions, people: 3, strips: {literal: [local_svd: {boxes: literal}], anatomy: [local_svd]}}

claims:
  local-beats-whole:
    says: Local singular values beat those of the whole image
    kind: order
    from: stated
    higher: {method: local}
    lower: {method: [whole image, "whole image, 60 values"]}
  quoted-whole-image:
    says: Whole-image singular values have 42.67% error, quoted from earlier work
    kind: value
    from: quoted
    published: 57.33
