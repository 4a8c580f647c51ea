# The DBLP recipe's categories, by venue as DBLP spells it. The paper does not list its venues, so
# this list is model-written and stands in for it.
algorithms:
  [STOC, FOCS, SODA, ICALP, ESA, STACS, ISAAC, SWAT, WADS, SPAA, APPROX-RANDOM, COCOON, MFCS, LATIN,
   Symposium on Computational Geometry, IEEE Conference on Computational Complexity]
database:
  [SIGMOD Conference, SIGMOD, VLDB, PVLDB, ICDE, PODS, EDBT, ICDT, CIDR, DASFAA, SSDBM, DEXA, ER]
datamining: [KDD, ICDM, SDM, PKDD, ECML/PKDD, PAKDD, WSDM, CIKM, DaWaK, ADMA]
intelligence:
  [AAAI, AAAI/IAAI, IJCAI, ECAI, UAI, KR, AAMAS, ICAPS, ICML, ECML, NIPS, NeurIPS, COLT, ICTAI]
vision: [CVPR, ICCV, ECCV, ACCV, BMVC, WACV, ICPR, ICIP, FG]
