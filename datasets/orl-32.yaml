title: the ORL Database of Faces, aligned and cropped to 32 x 32
credit: "ORL images: AT&T Laboratories Cambridge (Olivetti Research Laboratory); Samaria and Harter, 1994. Cropped as in Cai, He, Han and Zhang, 2006."
terms: Credit AT&T Laboratories Cambridge, and cite Samaria and Harter, 1994.
layout: the MATLAB file ORL_32x32.mat
people: 40
images: 400
size: [32, 32]
pixel_hash: 9e062ae590605223d40576a805c29565224950cb2882c2109df03781ffe78063
