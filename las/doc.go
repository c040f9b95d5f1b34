// Package las reads and writes lidar point clouds in LAS 1.0 to 1.4, point formats 0 to 10, plain or compressed
// as LAZ or COPC. It is pure Go, codes chunks in parallel and streams files of any size.
//
// Points stay in the file's own record layout, so nothing is lost in passing. [Reader.Scan] and [Reader.ReadAll]
// read them, [Reader.Rewrite] copies a file with new class codes, and [Writer] makes a new file.
package las
