-- README.md is made from index.ipynb but lies a folder above it, so its relative links start with nbs/.
local function from_root(target)
  if quarto.doc.is_format("gfm") and not target:match("^%a+:") and not target:match("^#") then
    return "nbs/" .. target
  end
  return target
end

function Link(link)
  link.target = from_root(link.target)
  return link
end

function Image(image)
  image.src = from_root(image.src)
  return image
end
