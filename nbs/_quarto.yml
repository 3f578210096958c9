project:
  type: website
  output-dir: _docs

website:
  title: contrastmine
  page-navigation: true
  search: true
  sidebar:
    style: docked
    collapse-level: 2

format:
  html:
    theme: default
    css: styles.css
    toc: true
    html-math-method: mathml # needs no script from another host
    grid: { sidebar-width: 260px, body-width: 1000px, margin-width: 200px }

filters: [readme.lua]
metadata-files: [sidebar.yml]
