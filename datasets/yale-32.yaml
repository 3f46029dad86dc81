title: the Yale Face Database, aligned and cropped to 32 x 32
credit: "Yale images: the Yale Face Database; Belhumeur, Hespanha and Kriegman, 1997. Cropped as in Cai, He, Han and Zhang, 2006."
terms: >-
  Free for research. Publications must acknowledge the Yale Face Database and cite Belhumeur,
  Hespanha and Kriegman, 1997. The images are not to be redistributed.
layout: the MATLAB file Yale_32x32.mat
people: 15
images: 165
size: [32, 32]
pixel_hash: 56cacc50b978607458f6a89347b514a1b13f47b3b2f73de0e475bf5663889b80
