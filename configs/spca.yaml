title: Singular value perturbation, with one training image per person
paper:
  cite: >-
    Wang Kejun, Zou Guofeng, Zhang Jie, "Analysis of the influence of SPCA parameters on the
    recognition of a single sample face", CAAI Transactions on Intelligent Systems 6(6), 2011.
  assumptions:
    - The paper trains on one neutral image per person. We take each person's first.
    - The PCA energy threshold is not given. We keep every component. A value differs only if it does at 0.95 and 0.9 too.
    - The step of the finer sweep is not given. We use 0.05.
    - The earlier work's values are n = 1 + 1/(11 − m). The fourth value is printed as 1.1433, a slip for 1.1429.
    - >-
      The paper only names E(PC)²A; its formula here is recalled, not checked. The baselines use
      α = 0.25 and β = 0.5, and SPCA stands beside them at n = 1.25, α = 0.25.
    - The paper's CAS-PEAL results are lost. We train on each person's normal image, at 80 x 60 and not aligned.
  order: [figure-1, figure-2, figure-3, figure-4, figure-5, table-1, table-2]

labels:
  alpha: α
  position: m
  grid: values of n
  uniform: Evenly spaced n
  earlier: Earlier work's n
  energy: share of PCA energy

experiments:
  stated:
    label: 40 people
    dataset: orl
    split: {first: 1}
    methods:
      SPCA: [svd_perturb: {n: $n, alpha: $alpha}, pca: {energy: $energy}, nearest]
    readings: {energy: 1.0}
    sweep:
      power:
        - {grid: uniform, position: 1, n: 1.1}
        - {grid: uniform, position: 2, n: 1.2}
        - {grid: uniform, position: 3, n: 1.3}
        - {grid: uniform, position: 4, n: 1.4}
        - {grid: uniform, position: 5, n: 1.5}
        - {grid: uniform, position: 6, n: 1.6}
        - {grid: uniform, position: 7, n: 1.7}
        - {grid: uniform, position: 8, n: 1.8}
        - {grid: uniform, position: 9, n: 1.9}
        - {grid: uniform, position: 10, n: 2.0}
        - {grid: earlier, position: 1, n: 11/10}
        - {grid: earlier, position: 2, n: 10/9}
        - {grid: earlier, position: 3, n: 9/8}
        - {grid: earlier, position: 4, n: 8/7}
        - {grid: earlier, position: 5, n: 7/6}
        - {grid: earlier, position: 6, n: 6/5}
        - {grid: earlier, position: 7, n: 5/4}
        - {grid: earlier, position: 8, n: 4/3}
        - {grid: earlier, position: 9, n: 3/2}
        - {grid: earlier, position: 10, n: 2/1}
      alpha: &alphas [0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
      energy: &energies [1.0, 0.95, 0.9]
  twelve:
    label: 12 people
    like: stated
    protocol: inferred
    split: {first: 1, people: 12}
    why: >-
      The printed percentages cannot come from 360 probes, and the fewest that fit them all is 108
      (see the granularity table). Reading 108 as the first 12 people x 9 is a hypothesis that we
      tried. Other sets of 12 people score from about 68 to 92%, so the arithmetic is strong
      evidence against 360, and the agreement is only weak evidence for these 12.
  fine:
    label: 40 people
    like: stated
    sweep:
      n: {from: 1.05, to: 1.6, step: 0.05}
      alpha: {from: 0.05, to: 0.5, step: 0.05}
      energy: [1.0]
  fine-twelve: {label: 12 people, like: fine, protocol: inferred, split: {first: 1, people: 12}}
  rescaling:
    label: 40 people
    like: stated
    methods:
      rescaled: [svd_perturb: {n: $n, alpha: $alpha}, pca: {energy: $energy}, nearest]
      not rescaled: [svd_perturb: {n: $n, alpha: $alpha, rescale: false}, pca: {energy: $energy}, nearest]
    sweep: {n: [1.1, 2.0], alpha: *alphas, energy: *energies}
  rescaling-twelve: {label: 12 people, like: rescaling, protocol: inferred, split: {first: 1, people: 12}}
  baselines:
    label: 40 people
    like: stated
    protocol: extra
    methods:
      PCA: [pca: {energy: $energy}, nearest]
      (PC)²A: [projection_combine: {alpha: 0.25}, pca: {energy: $energy}, nearest]
      E(PC)²A: [projection_combine: {alpha: 0.25, beta: 0.5}, pca: {energy: $energy}, nearest]
      SPCA: [svd_perturb: {n: 1.25, alpha: 0.25}, pca: {energy: $energy}, nearest]
    sweep: {energy: *energies}
  baselines-twelve: {label: 12 people, like: baselines, split: {first: 1, people: 12}}
  cas-peal: {label: CAS-PEAL, like: stated, dataset: {path: cas-peal, size: [80, 60]}}

findings:
  - text: >-
      The stated protocol (40 people, 360 probes) gives about 70% against a printed 87%: {stated}%
      against 87.12% at n = 1.1, and {mean}% over the whole sweep.
    values:
      stated: {from: stated, where: {n: 1.1}}
      mean: {from: stated}
  - text: >-
      The printed values fit 108 probes, not 360. The first 12 people alone give
      {twelve}% at n = 1.1.
    values:
      twelve: {from: twelve, where: {n: 1.1}}

tables:
  table-1:
    number: 1
    title: Mean accuracy under the two ways of choosing n
    from: [stated, twelve]
    rows: position
    columns: grid
    value: [n, accuracy]
    published:
      uniform, accuracy: [87.12, 85.61, 84.26, 83.50, 82.15, 81.15, 79.97, 79.29, 78.78, 78.70]
      earlier, accuracy: [87.12, 87.29, 87.21, 86.95, 86.11, 85.61, 84.85, 84.09, 82.15, 78.70]
  table-2:
    number: 2
    title: Mean accuracy (%) at each α
    from: [stated, twelve]
    rows: alpha
    columns: grid
    published:
      uniform: [83.52, 82.50, 82.50, 82.22, 81.85, 81.85, 81.67, 81.76, 81.67, 81.57, 81.48]
      earlier: [85.37, 85.46, 85.55, 85.18, 85.28, 85.18, 85.09, 84.63, 84.63, 84.35, 84.35]
  fine: {title: "The finer sweep, accuracy (%)", from: fine, rows: n, columns: alpha}
  fine-twelve: {like: fine, title: "The finer sweep on 12 people, accuracy (%)", from: fine-twelve}
  baselines:
    title: SPCA beside its predecessors, accuracy (%)
    from: [baselines, baselines-twelve]
    rows: method
    columns: energy
  rescaling:
    title: With and without the rescaling of J, accuracy (%)
    from: [rescaling, rescaling-twelve]
    rows: [n, method]
  cas-peal: {title: "CAS-PEAL, accuracy (%)", from: cas-peal, rows: [grid, n], columns: alpha}

figures:
  figure-1: {number: 1, kind: images, title: One person's ten images, from: stated, images: 10}
  figure-2:
    number: 2
    kind: images
    title: Derived and combined images for n = 1 + 1/(11 − m), α = 0.25
    from: stated
    original: true
    strips:
      derived: [svd_perturb: {n: $n, alpha: 0.25, keep: derived}]
      combined: [svd_perturb: {n: $n, alpha: 0.25}]
    sweep:
      power: [{m: 1, n: 11/10}, {m: 2, n: 10/9}, {m: 3, n: 9/8}, {m: 4, n: 8/7}, {m: 5, n: 7/6},
              {m: 6, n: 6/5}, {m: 7, n: 5/4}, {m: 8, n: 4/3}, {m: 9, n: 3/2}, {m: 10, n: 2}]
  figure-3:
    number: 3
    like: figure-2
    title: Derived and combined images for evenly spaced n, α = 0.25
    sweep: {n: {from: 1.1, to: 2.0, step: 0.1}}
  figure-4:
    number: 4
    kind: surface
    title: Accuracy with evenly spaced n
    from: [stated, twelve]
    where: {grid: uniform}
    x: n
    y: alpha
  figure-5: {number: 5, like: figure-4, title: Accuracy with n = 1 + 1/(11 − m), where: {grid: earlier}}
  fine: {like: figure-4, number: "", title: Accuracy over the finer sweep, from: [fine, fine-twelve], where: {}}
  cas-peal: {like: figure-4, number: "", title: Accuracy on CAS-PEAL, from: cas-peal, where: {}, panels: grid}

claims:
  falls-with-n:
    says: Accuracy falls as n grows
    kind: trend
    from: [stated, twelve]
    along: n
    direction: down
    each: grid
  falls-with-alpha: {like: falls-with-n, says: Accuracy falls as α grows, along: alpha}
  above-80:
    says: Accuracy stays above 80% for n up to 1.6
    kind: bound
    from: [stated, twelve]
    where: {n: {from: 1.1, to: 1.6, step: 0.1}}
    each: n
    at_least: 80
  small-alpha-best:
    says: An α between 0.1 and 0.5 does better than a larger one
    kind: order
    from: [stated, twelve]
    each: grid
    higher: {alpha: [0.2, 0.25, 0.3, 0.4]}
    lower: {alpha: [0.6, 0.7, 0.8, 0.9, 1.0]}
  rescaling-is-harmless:
    says: Rescaling J does not affect recognition
    kind: order
    from: [rescaling, rescaling-twelve]
    each: n
    higher: {method: rescaled}
    lower: {method: not rescaled}
    equal: true

granularity:
  Tables 1 and 2: {tables: [table-1, table-2], probes: 360}
