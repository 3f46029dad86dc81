title: Labeled Faces in the Wild
credit: "LFW images: Labeled Faces in the Wild; Huang, Ramesh, Berg and Learned-Miller, 2007."
terms: Cite Huang, Ramesh, Berg and Learned-Miller, 2007. The photos are other people's work.
layout: a folder per person, with names like Aaron_Eckhart/Aaron_Eckhart_0001.jpg
people: 5749
images: 13233
size: [250, 250]
face_box: [50, 85, 150, 80]
file_pattern: '(^|/)[A-Z][A-Za-z_-]+_0\d{3}\.\w+$'
# The funneled images. Addresses and sums are those in scikit-learn's datasets/_lfw.py.
url: https://ndownloader.figshare.com/files/5976015
file_hash: b47c8422c8cded889dc5a13418c4bc2abbda121092b3533a83306f90d900100a
pairs_url: https://ndownloader.figshare.com/files/5976006
pairs_hash: ea42330c62c92989f9d7c03237ed5d591365e89b3e649747777b70e692dc1592
