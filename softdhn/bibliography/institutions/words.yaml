# Names of countries that databases and authors use, and that ISO 3166 does not.
countries:
  AE: [U Arab Emirates, UAE]
  AT: [Österreich]
  BA: [Bosnia & Herceg, Bosnia, Bosnia Herzegovina]
  BE: [Belgique, België]
  BN: [Brunei]
  BR: [Brasil]
  BY: [Byelarus]
  CD: [Dem Rep Congo, Democratic Republic Congo, Democratic Republic of the Congo, DR Congo, Zaire]
  CF: [Cent Afr Republ]
  CG: [Rep Congo]
  CH: [Schweiz, Suisse]
  CI: [Cote Ivoire, Ivory Coast]
  CN: [Peoples R China, PR China, P R China, PRC, Mainland China]
  CV: [Cape Verde]
  DE: [Deutschland, Fed Rep Ger, Ger Dem Rep, West Germany]
  DK: [Danmark]
  DO: [Dominican Rep]
  ES: [España]
  FM: [Micronesia]
  GB: [UK, U K, Great Britain, England, Scotland, Wales, North Ireland, Northern Ireland]
  GE: [Rep of Georgia, Republic of Georgia]
  GQ: [Equat Guinea]
  HK: [Hong Kong SAR, HKSAR, Hongkong]
  IE: [Republic of Ireland]
  IT: [Italia]
  KN: [St Kitts & Nevi]
  KP: [DPR Korea]
  KR: [Korea, Republic of Korea, Rep of Korea, Korea South, ROK]
  LC: [St Lucia]
  LY: [Libyan Arab Jamahiriya]
  MK: [Macedonia]
  MM: [Burma]
  MO: [Macau, Macau SAR, Macao SAR]
  NL: [Nederland]
  "NO": [Norge]
  PG: [Papua N Guinea]
  PL: [Polska]
  PS: [Palestine, Palestinian Territory]
  RU: [Russia]
  SA: [KSA]
  SE: [Sverige]
  ST: [Sao Tome & Prin]
  SZ: [Swaziland]
  TL: [East Timor]
  TR: [Turkey]
  TT: [Trinidad Tobago, Trinid & Tobago]
  TW: [ROC, R O C, Republic of China]
  US: [USA, U S A, U S]
  VA: [Vatican]
  XK: [Kosovo]

# Shorter names for tables, where ISO's is a formal one. XK is in wide use, and not in ISO 3166.
shown:
  {BN: Brunei, CD: DR Congo, FM: Micronesia, PS: Palestine, RU: Russia, VA: Vatican, XK: Kosovo}

# The state's university towns, which tell it from the country.
towns_of_the_state_georgia: [athens, atlanta, augusta, kennesaw, macon, savannah, statesboro]

# Words that do not tell two institutions apart.
fillers: >-
  of the and for at in de di del della degli studi der des du da do dos la le les fur fuer zu et y
  und d l

legal_forms: >-
  inc incorporated corp corporation co company ltd limited llc gmbh ag plc pte pvt bv nv spa srl kk

# A word's abbreviations and translations, as regular expressions.
stems:
  acad: a[ck]+ad(em\w*)?
  adv: advanced
  aeronaut: aeronautic\w*
  agency: agcy
  agr: agri(c\w*)?
  appl: applied
  assoc: association
  astronaut: astronautic\w*
  autonomous: autonom\w*
  biol: biolog\w*
  calif: california
  cent: central
  chem: chemi\w*
  childrens: children
  clin: clinic\w*|klinik\w*
  coll: college
  commun: communications?
  comp: comput\w*
  ctr: cent(er|re|ro)s?|zentrum|cent[r]
  def: defen[cs]e
  dept: dep|dpto?|dip|d[ei]part[aei]?ment\w*|abt|abteilung|fachbereich
  dev: development
  div: division\w*
  econ: economi\w*
  educ: education\w*
  elect: electr|electron|electri?c(al)?|electronics?|elec
  engn: eng|engin|engg|engineering
  environm: environ|environment\w*
  fac: fa[ck]ul[td]\w*|facolta
  fdn: foundation|fundac\w*|fonda[tz]ion\w*
  fed: federal\w*
  gen: general
  grad: graduate
  grp: groupe?|grup+o
  hlth: health
  hosp: h[o]s?pit[a]\w*|ospedal\w*
  ind: industr\w*
  informat: inf|inform|informati\w*
  inst: in?stitu[tu]\w*|instytut
  int: internationa\w*
  lab: labs|laborator\w*|laboratoires?
  mat: mater|materials?
  math: mathemati\w*
  mech: mechanic\w*
  med: medic\w*|medizin\w*
  minist: minist\w+
  mt: mount
  natl: nat|na[tcz]ion[ae]le?
  ne: northeast(ern)?
  nucl: nuclear
  nw: northwest(ern)?
  org: organi[sz]ation
  penn: pennsylvania
  phys: physi(cs|cal|k|que)
  polytech: pol[iy]te[ck]\w*
  res: research
  sch: school|escuela|escola|scuola
  sci: scien\w*
  se: southeast(ern)?
  st: saint
  stand: standards
  sw: southwest(ern)?
  syst: systems?
  tech: te[ck]h?n\w*
  telecommun: telecom\w*
  univ: uni[vw]er[sz](i|y|ta)\w*|yliopisto|egyetem
  # Towns with two names.
  bombay: mumbai
  cologne: koe?ln
  florence: firenze
  geneva: geneve
  genoa: genova
  gottingen: goettingen
  lisbon: lisboa
  madras: chennai
  milan: milano
  munich: mue?nchen
  naples: napoli
  padua: padova
  rome: roma
  seville: sevilla
  turin: torino
  vienna: wien
  zurich: zuerich

# Stems in a row that stand for others.
phrases:
  a star: astar
  iit: indian inst tech
  la jolla: san diego
  new delhi: delhi
  suny: state univ new york
  tu: tech univ

# A name made of these alone is borne by different institutions in different countries.
common_words: >-
  acad adv agr air american appl army biol cancer catholic cent chem childrens city clin coll comp
  council ctr def educ elect engn fed first force free gen grad hlth hosp informat inst int lab mat
  math med military minist natl ne newcastle normal nucl nw open phys polytech public res royal sch
  sci se second soochow state sw tech third univ victoria womens affiliated peoples business

# Names that need a town to name an institution.
with_campuses:
  - University of California
  - California State University
  - University of Texas
  - State University of New York
  - Indian Institute of Technology
  - Indian Institute of Management
  - Indian Institute of Information Technology
  - Indian Institute of Science Education and Research
  - National Institute of Technology

# Organisations whose name is mostly written inside that of a laboratory, as in "UMR CNRS 6283".
within_names:
  [A*STAR, CEA, CERN, CNR, CNRS, CONICET, CSIC, CSIRO, Google, IBM, INFN, Inria, Inserm, Microsoft,
   NASA, RIKEN]

# What authors write where they have no institution.
placeholders: >-
  na|n a|none|null|nan|unknown|not available|no affiliation|unaffiliated|independent( \w+)?|retired
  |private practice|((senior|student|life) )?(member|fellow)( ieee)?|ieee|et al|an? [\w ]+ co(mpany)?
