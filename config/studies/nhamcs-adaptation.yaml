# Would a shift-robust algorithm have helped on NHAMCS? Give this file after nhamcs.yaml:
#
#   ehrdrift run config/studies/nhamcs.yaml config/studies/nhamcs-adaptation.yaml
analyses:
  adaptation: {}
