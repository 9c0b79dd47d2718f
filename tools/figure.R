# Draws the README's picture.
library(varselr)
png("man/figures/README-path.png", width = 1300, height = 640, res = 170)
plot(vs_forward(mpg ~ ., mtcars))
dev.off()
