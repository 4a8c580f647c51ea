# What the generated export is made of. Each topic has its subjects, and what is measured of them.
topics:
  Coral reefs:
    subjects: [coral bleaching, reef recovery, algal symbionts, coral larvae, reef fish grazing,
      branching corals, reef restoration, coral disease, macroalgal cover, deep reefs, sponges,
      coral spawning, reef flats, atoll lagoons, starfish outbreaks, coral nurseries]
    measures: [calcification, heat tolerance, live cover, settlement, colony growth, pigment loss,
      skeletal density, symbiont diversity]
  Fisheries:
    subjects: [cod stocks, trawl fleets, bycatch, catch quotas, tuna migration, herring schools,
      coastal fishers, spawning grounds, longline gear, closed seasons, sardine landings,
      discards, stock assessments, shrimp harvests, market prices, fishing rights]
    measures: [recruitment, catch per effort, age structure, yield, fleet income, mortality,
      gear selectivity, stock biomass]
  Ocean currents:
    subjects: [mesoscale eddies, boundary currents, coastal upwelling, internal waves, tidal mixing,
      deep convection, ocean fronts, gyres, wind stress, overflow waters, the mixed layer,
      drifting floats, equatorial jets, river plumes, bottom water, shelf exchange]
    measures: [heat transport, turbulence, salinity, stratification, kinetic energy, vorticity,
      sea level, overturning]
  Plastic pollution:
    subjects: [microplastics, beach litter, synthetic fibres, floating debris, lost nets,
      plastic pellets, tyre particles, polymer additives, wastewater outfalls, packaging waste,
      nanoplastics, seafloor litter, biofilms on debris, paint flakes, clean-up schemes, foam]
    measures: [ingestion, fragmentation, particle counts, toxicity, sinking rates, weathering,
      polymer types, contaminant uptake]
  Sea ice:
    subjects: [melt ponds, ice floes, polynyas, snow on ice, landfast ice, ice algae, the ice edge,
      pressure ridges, brine channels, multiyear ice, ice shelves, open leads, icebergs,
      autumn freeze-up, polar shipping, frazil ice]
    measures: [ice thickness, albedo, ice drift, melt onset, freeboard, ice extent,
      floe size, basal melting]
titles:
  - "{subject} and {other} in {place}"
  - "{measure} of {subject}: evidence from {method}"
  - "How {driver} shapes {subject} in {place}"
  - "Tracking {subject} with {method}"
  - "{subject} under {driver}: a study of {measure}"
  - "Linking {measure} to {subject} across {place}"
  - "What {method} reveal about {subject} and {measure}"
  - "{measure}, {subject} and {driver} in {place}"
sentences:
  - "Little is known of how {subject} may respond to {driver}."
  - "Earlier work on {subject} has overlooked {measure}."
  - "We studied {subject} in {place} using {method}."
  - "Changes in {measure} were largest near {subject}."
  - "Our results tie {measure} to {driver}."
  - "These findings bear on {subject} and on {other}."
places: [the Varn Sea, Ossel Bay, the Keld Strait, the Tarrow Shelf, the Gulf of Imbe, Lusk Sound,
  the Ennor Basin, the Marrin Islands, the Dorse Channel, the Halden Bank, Cape Ruvo, the Sella Trench]
methods: [satellite images, long time series, field surveys, numerical models, underwater gliders,
  tank experiments, acoustic records, historical logbooks, isotope tracers, volunteer reports]
drivers: [warming, storm frequency, seasonal change, coastal growth, acidification, nutrient supply,
  freshwater input, climate variability]
given_names: [Ada, Amir, Anaïs, Bao, Björn, Carmen, Chidi, Dara, Elif, Émile, Farah, Goran, Hana,
  Inès, Ivo, Jonas, José, Kaito, Kofi, Lena, Luís, Maja, Mei, Nadia, Nils, Noor, Omar, Pia, Priya,
  Rafa, Rune, Sana, Søren, Tariq, Thea, Uma, Viktor, Wen, Yara, Zoë]
surnames:
  starts: [Ash, Bel, Brän, Cor, Dal, Dov, El, Fen, Gal, Hal, Ist, Jor, Kel, Lum, Mar, Nor, Öst, Pel,
    Quen, Ros, Sal, Tor, Ul, Val, Wyn, Yor, Zan]
  middles: ["", "", a, e, i, o, ar, en, il]
  ends: [bek, dane, dra, fell, gard, ká, lund, mir, nez, rin, sato, thé, vik, wick, zo]
