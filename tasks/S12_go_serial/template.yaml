mechanism: decimal serial whose cubes solve a linear system from the username, in Go
source: main.go
build: CGO_ENABLED=0 go build -trimpath -ldflags='-s -w -buildid=' -o crackme main.go
